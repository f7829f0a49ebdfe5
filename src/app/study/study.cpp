// Runs a study: hands its missing replicas out to the ranks, and publishes them as they finish.

#include "study/study.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <utility>

#include "engine/rank_pool.hpp"
#include "engine/stop_signal.hpp"
#include "study/progress.hpp"
#include "study/publisher.hpp"
#include "study/simulator.hpp"

namespace lightcone {
namespace {

/// Runs a study on all ranks. Only the root looks at the folder, and so only it has a backlog and shows progress.
class Run {
 public:
  Run(const Team& world, const Plan& plan, StudyFolder& folder, const RunOptions& options)
      : world_(world),
        plan_(plan),
        folder_(folder),
        rank_pool_(world, options.ranks_per_replica),
        simulator_(world, plan),
        publisher_(plan, folder, options.provenance, plan.points().size() * plan.spec().replicas / options.shard.count),
        all_points_(plan.points().size()) {
    std::iota(all_points_.begin(), all_points_.end(), 0);
    const auto open = [&] {
      folder.open();
      folder.publish_planned_reasons(options.provenance());
      backlog_.emplace(plan, folder, options.shard);
      return std::vector<char>();
    };
    from_root(open);
    if (!world.is_root()) return;
    for (std::uint32_t point = 0; point < plan.points().size(); ++point) count(point);
    progress_.emplace(done_, wanted_);
  }

  EngineCounts finish() {
    const std::size_t done_before = done_;
    if (const auto& decision = plan_.spec().decision; decision && (decision->budget || decision->power)) drop_by_bill();
    for (bool has_work = true; has_work; has_work = plan_.spec().decision && next_round()) {
      // The family that a round ends with still has its healthy step, so it goes first in the next.
      if (open_family_ != nullptr) run_family(*open_family_);
      for (const std::vector<std::uint32_t>& family : plan_.families()) run_family(family);
    }
    if (progress_ && done_ > done_before) progress_->show(done_);
    return simulator_.healthy_counts();
  }

 private:
  /// Gives all ranks what the root finds. If it refuses the folder, all do.
  template <class Find>
  std::invoke_result_t<Find> from_root(const Find& find) const {
    std::invoke_result_t<Find> found;
    std::vector<char> refusal;
    try {
      if (world_.is_root()) found = find();
    } catch (const InputError& error) {
      const std::string_view message = error.what();
      refusal.assign(message.begin(), message.end());
    }
    world_.broadcast(refusal);
    if (!refusal.empty()) throw InputError(std::string(refusal.begin(), refusal.end()));
    world_.broadcast(found);
    return found;
  }

  std::vector<std::uint32_t> unfinished(const std::vector<std::uint32_t>& family) const {
    std::vector<std::uint32_t> list;
    for (const std::uint32_t point : family) {
      if (backlog_->lacks_any(point)) list.push_back(point);
    }
    return list;
  }

  /// Prices each design of a decision that the folder has no price for, and drops those over the budget or the power.
  void drop_by_bill() {
    const std::vector<std::uint32_t> points = from_root([&] {
      std::vector<std::uint32_t> unpriced = unfinished(all_points_);
      std::erase_if(unpriced, [&](std::uint32_t point) { return !std::isnan(backlog_->entrant(point).capital); });
      return unpriced;
    });
    std::mutex mutex;
    const auto price = [&](const Team& team, std::size_t number) {
      if (!team.is_root()) return;
      const std::uint32_t point = points[number];
      try {
        const PricedDesign& priced = simulator_.price(point);
        const PointHeader header{.facts = priced.facts, .bill = priced.bill};
        const std::scoped_lock lock(mutex);
        if (is_dropped(point, header)) publisher_.add_facts(point, header);
      } catch (const InputError&) {
        return;  // Opening the point meets the same error on all ranks, and records it.
      }
    };
    rank_pool_.share_out(points.size(), price, stop_is_signalled);
    stop_if_signalled();
    if (world_.is_root()) look(all_points_);
  }

  bool is_dropped(std::uint32_t point, const PointHeader& header) const {
    const std::optional<DecisionSpec>& decision = plan_.spec().decision;
    return decision && broken_limit(entrant_of(plan_, point, header), *decision) != BrokenLimit::none;
  }

  /// Moves a decision on, and returns false if that leaves this job nothing to do.
  bool next_round() {
    const auto find_work = [&] {
      look(all_points_);
      backlog_->next_round();
      look(all_points_);
      return unfinished(all_points_);
    };
    return !from_root(find_work).empty();
  }

  void run_family(const std::vector<std::uint32_t>& family) {
    const std::vector<std::uint32_t> points = from_root([&] { return unfinished(family); });
    if (points.empty()) return;
    if (std::exchange(open_family_, &family) != &family) simulator_.leave_family();
    // A race keeps its points open from round to round, since bills, steps and rare events take time.
    if (!plan_.spec().decision) simulator_.close_points();
    for (const std::uint32_t point : points) {
      if (opened_.insert(point).second && open(point, family)) complete_header(point, family);
    }
    for (std::vector<Task> wave; !(wave = next_wave(family)).empty();) run(wave, family);
  }

  /// Adds the rare events of the point that was opened last, unless a decision drops it by its healthy step.
  void complete_header(std::uint32_t point, const std::vector<std::uint32_t>& family) {
    if (!is_dropped(point, simulator_.header(point))) {
      simulator_.add_rare_events(point, rank_pool_);
    } else if (world_.is_root()) {
      publisher_.add_facts(point, simulator_.header(point));
      look(family);
    }
  }

  /// Some designs prove infeasible only with their healthy step, and for those this returns false.
  bool open(std::uint32_t point, const std::vector<std::uint32_t>& family) {
    stop_if_signalled();
    std::string reason;
    const auto attempt = [&](const std::exception& error) {
      if (plan_.points().size() == 1) throw;
      reason = reason_of(error);
    };
    try {
      simulator_.open_point(point);
      simulator_.add_bill_and_step(point);
      return true;
    } catch (const InputError& error) {
      attempt(error);
    } catch (const SimulationError& error) {
      attempt(error);
    }
    if (world_.is_root()) {
      publisher_.mark_infeasible(point, reason, 0);
      look(family);
    }
    return false;
  }

  std::vector<Task> next_wave(const std::vector<std::uint32_t>& family) const {
    return from_root([&] { return backlog_->next_wave(family, rank_pool_.concurrency()); });
  }

  void run(const std::vector<Task>& wave, const std::vector<std::uint32_t>& family) {
    stop_if_signalled();
    simulator_.route_for(wave.front().point, wave.front().replica);
    std::mutex mutex;
    std::size_t reached = 0;
    const auto run_task = [&](const Team& team, std::size_t number) {
      const auto [point, replica, details] = wave[number];
      std::optional<ReplicaRecord> record;
      try {
        record = simulator_.run(team, point, replica, details);
      } catch (const InfeasibleDraw& error) {
        if (plan_.points().size() == 1) throw;
        const std::scoped_lock lock(mutex);
        if (team.is_root()) publisher_.mark_infeasible(point, reason_of(error), replica);
      }
      if (!record) return;
      const std::scoped_lock lock(mutex);
      publisher_.add(point, simulator_.header(point), std::move(*record));
      reached = std::max(reached, number + 1);  // tasks begin in order
      if (progress_ && progress_->is_due()) progress_->show(done_ + reached);
    };
    rank_pool_.share_out(wave.size(), run_task, stop_is_signalled);
    publisher_.flush();
    stop_if_signalled();
    if (!world_.is_root()) return;
    look(family);
    refuse_damaged(folder_.damaged_files());
    for (const auto [point, replica, details] : wave) {
      if (folder_.holding(point).has(replica, details) || !folder_.holding(point).reason.empty()) continue;
      throw std::runtime_error(fmt::format("{}: no part holds replica {}; is the folder shared by all ranks?",
                                           folder_.path().string(), replica));
    }
  }

  /// Throws on all ranks if any of them has had the stop signal. It also acts as a barrier.
  void stop_if_signalled() const {
    if (std::ranges::max(world_.gather(std::vector<int>{stop_is_signalled() ? 1 : 0})) == 0) return;
    throw Stopped(fmt::format("stopped by SIGUSR1; finished replicas are kept in {}, and the same command resumes",
                              folder_.path().string()));
  }

  /// Takes in what has been published, by this job or another.
  void look(const std::vector<std::uint32_t>& family) {
    folder_.look();
    for (const std::uint32_t point : family) {
      backlog_->update(point);
      count(point);
    }
    progress_->set_total(wanted_);
  }

  void count(std::uint32_t point) {
    const Backlog::Tally before = std::exchange(tallies_[point], backlog_->tally(point));
    done_ += tallies_[point].done - before.done;
    wanted_ += tallies_[point].wanted - before.wanted;
  }

  const Team& world_;
  const Plan& plan_;
  StudyFolder& folder_;
  RankPool rank_pool_;
  Simulator simulator_;
  Publisher publisher_;
  std::vector<std::uint32_t> all_points_;
  const std::vector<std::uint32_t>* open_family_ = nullptr;
  std::set<std::uint32_t> opened_;
  std::optional<Backlog> backlog_;
  std::optional<Progress> progress_;
  std::map<std::uint32_t, Backlog::Tally> tallies_;  // by point
  std::size_t done_ = 0;
  std::size_t wanted_ = 0;
};

}  // namespace

EngineCounts run_study(const Team& world, const Plan& plan, StudyFolder& folder, const RunOptions& options) {
  return Run(world, plan, folder, options).finish();
}

}  // namespace lightcone
