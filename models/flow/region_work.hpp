// Runs a task for each region that this rank owns. That is how the flow model shares out all its work but the events.

#pragma once

#include <ctime>
#include <functional>
#include <vector>

#include "fabric/ids.hpp"
#include "lightcone/partition.hpp"
#include "lightcone/window_log.hpp"

namespace lightcone {

inline double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

class RegionWork {
 public:
  using Task = std::function<void(RegionId)>;

  /// If there is a `log`, it gets the time of each task.
  RegionWork(const Team& team, const std::vector<double>& weights, WindowLog* log)
      : team_(team), partition_(team, weights), log_(log) {}

  const Team& team() const { return team_; }
  const Partition& partition() const { return partition_; }
  RegionId first() const { return partition_.first_process(); }
  std::size_t count() const { return partition_.end_process() - first(); }

  /// Runs the tasks on all threads at once.
  void side_by_side(const Task& task) const { run(team_, task); }
  /// Runs the tasks on one thread, in the order of the regions.
  void in_turn(const Task& task) const { run(Team(), task); }

  /// Concatenates a list from each region of every rank, in the order of the regions.
  template <class ListOf>
  auto gather(ListOf list_of) const {
    std::remove_cvref_t<std::invoke_result_t<ListOf, RegionId>> mine;
    in_turn([&](RegionId region) {
      const auto& list = list_of(region);
      mine.insert(mine.end(), list.begin(), list.end());
    });
    if (log_ != nullptr) log_->gathered_bytes.push_back(static_cast<double>(mine.size() * sizeof(mine[0])));
    return team_.gather(std::move(mine));
  }

  /// Logs that a region sends some bytes to other regions, outside the windows.
  void note_sent(RegionId region, std::size_t bytes) const {
    if (log_ == nullptr) return;
    log_->sent_bytes.resize(count());
    log_->sent_bytes[region] += static_cast<double>(bytes);
  }

 private:
  void run(const Team& threads, const Task& task) const {
    if (log_ != nullptr) log_->stages.emplace_back();
    threads.parallel(count(), [&](std::size_t index) {
      const double from = log_ != nullptr ? processor_seconds() : 0;
      task(first() + static_cast<RegionId>(index));
      if (log_ != nullptr) log_->stages.back().push_back(processor_seconds() - from);
    });
  }

  const Team& team_;
  Partition partition_;
  WindowLog* log_;
};

/// Holds a value for each region that this rank owns.
template <class T>
class PerRegion {
 public:
  explicit PerRegion(const RegionWork& work) : first_(work.first()), values_(work.count()) {}

  T& operator[](RegionId region) { return values_[region - first_]; }
  const T& operator[](RegionId region) const { return values_[region - first_]; }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

 private:
  RegionId first_;
  std::vector<T> values_;
};

}  // namespace lightcone
