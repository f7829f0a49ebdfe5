// Bins amounts over time, for a run whose length is not known in advance.

#pragma once

#include <span>
#include <vector>

#include "program/step_time.hpp"

namespace lightcone {

/// Holds several series with the same bins. A bin is 2^shift ticks wide. Whenever the run outgrows the bins, neighbours
/// merge in pairs.
class TimeBins {
 public:
  static constexpr std::int64_t count = 256;

  /// An amount is added to this series, times this factor.
  struct Weight {
    std::uint32_t series;
    double factor;
  };

  /// Returns the least shift at which the bins reach to `end`.
  static int shift_for(StepTime end);

  /// Spreads `amount` evenly over a stretch of time, in each of the series that `weights` name.
  void add(StepTime from, StepTime to, double amount, std::span<const Weight> weights) {
    const std::int64_t bin = from.time_since_epoch().count() >> shift_;
    if (bin >= count || to.time_since_epoch().count() >> shift_ != bin) {
      spread(from, to, amount, weights);
      return;
    }
    for (const auto& [series, factor] : weights) bins_of(series)[bin] += amount * factor;
  }
  void widen_to(int shift);

  int shift() const { return shift_; }
  /// A series to which nothing was added is empty, or is missing if no later one exists.
  const std::vector<std::vector<double>>& series() const { return series_; }

 private:
  void spread(StepTime from, StepTime to, double amount, std::span<const Weight> weights);
  std::vector<double>& bins_of(std::uint32_t series) {
    return series < series_.size() && !series_[series].empty() ? series_[series] : begin_series(series);
  }
  std::vector<double>& begin_series(std::uint32_t series);

  int shift_ = 0;
  std::vector<std::vector<double>> series_;
};

}  // namespace lightcone
