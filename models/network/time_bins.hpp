#pragma once

#include <span>
#include <vector>

#include "network/step_time.hpp"

namespace lightcone {

/// Some series of amounts over time, when the end is not known yet. Bins are 2^shift ticks wide, and join in pairs
/// whenever they run out.
class TimeBins {
 public:
  static constexpr std::int64_t count = 256;

  struct Weight {
    std::uint32_t series;
    double factor;
  };

  /// The least shift at which the bins reach to `end`.
  static int shift_for(StepTime end);

  /// Spreads `amount` evenly over a stretch of time, in each series by its weight.
  void add(StepTime from, StepTime to, double amount, std::span<const Weight> weights);
  void widen_to(int shift);

  int shift() const { return shift_; }
  /// Those that got nothing are empty, or missing at the end.
  const std::vector<std::vector<double>>& series() const { return series_; }

 private:
  int shift_ = 0;
  std::vector<std::vector<double>> series_;
};

}  // namespace lightcone
