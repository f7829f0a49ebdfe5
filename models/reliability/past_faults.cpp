// This file draws the faults that came before the run began, whose repairs and orders may still be under way.

#include <algorithm>
#include <cmath>
#include <memory>

#include "reliability/failure_clocks.hpp"
#include "reliability/first_draws.hpp"

namespace lightcone {

/// Finds the past faults of one cause in one replica.
///
/// Each part has a Poisson process of rate 1, which runs backwards from the start in units of its cumulative hazard. So
/// two designs have the same past wherever they have the same parts. Few parts have any fault, so one random stream
/// serves a block of neighbouring keys, and gives each of its events to one of them.
class FailureClocks::PastSearch {
 public:
  PastSearch(const FailureClocks& clocks, std::uint32_t cause, std::uint32_t replica, Seconds time)
      : clocks_(clocks),
        cause_(cause),
        kind_(clocks.causes_[cause].part),
        replica_(replica),
        time_(time),
        span_(std::max(clocks.horizon_, time)),
        most_hazard_(clocks.highest_mean_rate(cause, span_) * time.count()) {}

  std::vector<PastFault> finish() && {
    for (RegionId region = 0; most_hazard_ > 0 && region < clocks_.fabric_.inventory().regions; ++region) {
      parts_ = clocks_.members(region, kind_).expand();
      add_usual_faults();
      // A part of a bad lot, or in a place that keeps failing, has these faults on top of the usual ones.
      for (const auto& [place, frailty] : clocks_.frail_parts(cause_, parts_, replica_))
        add_faults(std::span(parts_.keys).subspan(place, 1), 1, first_frail_number, frailty - 1);
    }
    return std::move(faults_);
  }

 private:
  static constexpr std::uint64_t keys_in_block = 64;
  static constexpr std::uint32_t first_frail_number = first_past_number + (first_past_number / 2);

  std::uint64_t key_of(std::uint32_t number) const {
    return mix(stream_key(clocks_.clocks_[cause_].key, "past"), number);
  }

  /// Most blocks have no fault, which their first draws show.
  void add_usual_faults() {
    std::vector<std::uint64_t> blocks;
    std::vector<std::uint32_t> starts;
    for (std::uint32_t place = 0; place < parts_.keys.size(); ++place) {
      const std::uint64_t block = parts_.keys[place] / keys_in_block * keys_in_block;
      if (!blocks.empty() && blocks.back() == block) continue;
      blocks.push_back(block);
      starts.push_back(place);
    }
    starts.push_back(size32(parts_.keys));
    const double faultless = std::exp(-most_hazard_ * keys_in_block) * (1 - 1e-9);
    for (const std::uint32_t block : first_draws_within(faultless, 1, key_of(first_past_number), replica_, blocks)) {
      add_faults(std::span(parts_.keys).subspan(starts[block], starts[block + 1] - starts[block]), keys_in_block,
                 first_past_number, 1);
    }
  }

  /// Adds faults at `factor` times the usual rate, to those `members` that a block of this many `keys` has. They are
  /// some of the keys of `parts_`. The lives that the faults end are numbered from `number`.
  void add_faults(std::span<const std::uint64_t> members, std::uint64_t keys, std::uint32_t number, double factor) {
    const std::uint64_t first_key = members.front() / keys * keys;
    RandomStream random(key_of(number), replica_, first_key);
    const auto gap = [&] { return -std::log(random.uniform()) / (static_cast<double>(keys) * factor); };
    for (double hazard = 0;; ++number) {
      hazard += gap();
      if (hazard >= most_hazard_) break;
      const auto member = std::ranges::find(members, first_key + (random() % keys));
      if (member == members.end()) continue;
      const Part part{kind_, parts_.indices[std::to_address(member) - parts_.keys.data()]};
      const double rate =
          clocks_.mean_rate(cause_, clocks_.rate_of(cause_, part.index), clocks_.ageing_of(cause_, part.index), span_);
      if (hazard < rate * time_.count() && clocks_.delivery_of(part) == Seconds{})
        faults_.push_back({{cause_, part, number}, Seconds{hazard / rate}});
    }
  }

  const FailureClocks& clocks_;
  std::uint32_t cause_;
  PartKind kind_;
  std::uint32_t replica_;
  Seconds time_;
  Seconds span_;  // Rates are means over this much of the run.
  double most_hazard_;
  PartList::Expanded parts_;  // These are the parts of the region that is being searched.
  std::vector<PastFault> faults_;
};

std::vector<FailureClocks::PastFault> FailureClocks::past_faults(std::uint32_t cause, std::uint32_t replica,
                                                                 Seconds time) const {
  return PastSearch(*this, cause, replica, time).finish();
}

double FailureClocks::past_faults_per_second(std::uint32_t cause) const {
  const Cause& own = causes_[cause];
  return highest_mean_rate(cause, horizon_) * count_parts(fabric_, own.part) * own.bad_lots.mean_factor() *
         own.offenders.mean_factor();
}

}  // namespace lightcone
