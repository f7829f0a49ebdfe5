// Fills time bins, and merges them as the run grows longer.

#include "program/time_bins.hpp"

#include <bit>
#include <utility>

namespace lightcone {

int TimeBins::shift_for(StepTime end) {
  const std::int64_t last_tick = std::max<std::int64_t>(end.time_since_epoch().count() - 1, 0);
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(last_tick / count)));
}

void TimeBins::spread(StepTime from, StepTime to, double amount, std::span<const Weight> weights) {
  to = std::max(to, from + Picoseconds{1});
  if (to.time_since_epoch().count() >> shift_ >= count) widen_to(shift_for(to));
  const double each_tick = amount / static_cast<double>((to - from).count());
  const std::int64_t end = to.time_since_epoch().count();
  for (std::int64_t tick = from.time_since_epoch().count(); tick < end;) {
    const std::int64_t bin = tick >> shift_;
    const std::int64_t next = std::min(end, (bin + 1) << shift_);
    const double part = each_tick * static_cast<double>(next - tick);
    for (const auto& [series, factor] : weights) bins_of(series)[bin] += part * factor;
    tick = next;
  }
}

std::vector<double>& TimeBins::begin_series(std::uint32_t series) {
  if (series >= series_.size()) series_.resize(series + 1);
  series_[series].resize(count);
  return series_[series];
}

void TimeBins::widen_to(int shift) {
  for (; shift_ < shift; ++shift_) {
    for (std::vector<double>& bins : series_) {
      for (std::size_t bin = 1; bin < bins.size(); ++bin) bins[bin / 2] += std::exchange(bins[bin], 0);
    }
  }
}

}  // namespace lightcone
