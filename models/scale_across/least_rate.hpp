#pragma once

#include "scale_across/sync_plan.hpp"

namespace lightcone {

/// Answers what the long haul must carry, for a job with no faults. A rate is that of all routes at the site that has
/// the least, and all routes grow and shrink in proportion.
class RateFinder {
 public:
  RateFinder(const SyncPlan& plan, Seconds step) : plan_(plan), step_(step) {}

  Rate rate() const;
  /// The share of the time in which the slowest worker computes, with the routes so many times as fast.
  double utilisation(double factor = 1) const;
  /// Steps a second, less those that only make up for DiLoCo's cost in quality.
  double progress(double factor = 1) const {
    return utilisation(factor) / step_.count() / (1 + plan_.extra_tokens().value_or(0));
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
};

}  // namespace lightcone
