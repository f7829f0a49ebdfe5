#pragma once

#include "scale_across/sync_plan.hpp"

namespace lightcone {

/// Answers what the long haul must carry, for a job with no faults. A rate is that of all routes at the site that has
/// the least, and all routes grow and shrink in proportion.
class RateFinder {
 public:
  struct Worker {
    Seconds step;
    double tokens;  // of a step; for a measured job, its share of them
  };

  RateFinder(const SyncPlan& plan, std::vector<Worker> workers);

  /// The slowest worker's; or with a quorum, what is left for each inner step when rounds do not wait for all.
  Seconds step() const { return step_; }
  Rate rate() const;
  /// The share of the time in which the slowest worker computes, with the routes so many times as fast.
  double utilisation(double factor = 1) const;
  /// Tokens a second, less those that only make up for DiLoCo's cost in quality.
  double progress(double factor = 1) const {
    return utilisation(factor) * tokens_ / step_.count() / (1 + plan_.extra_tokens().value_or(0));
  }

  /// None if no rate reaches it, because of latency, windows or the fabric.
  std::optional<Rate> least_rate(double target) const;

  struct BreakEven {
    bool leads_below;          // this method leads at the lowest rates
    std::optional<Rate> rate;  // at which the other first catches up, if it ever does
  };
  /// With another method, at the same rate.
  BreakEven break_even(const RateFinder& other) const;

 private:
  const SyncPlan& plan_;
  Seconds step_;
  double tokens_ = 0;  // of all workers, in that time
};

}  // namespace lightcone
