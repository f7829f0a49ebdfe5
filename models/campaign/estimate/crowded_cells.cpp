#include "campaign/estimate/crowded_cells.hpp"

#include <algorithm>

#include "lightcone/random.hpp"

namespace lightcone {

CrowdedCells::CrowdedCells(const Program& program) : first_buckets_{0} {
  constexpr std::uint32_t transfers_per_bucket = 64;
  for (const Pattern& pattern : program.patterns()) {
    first_buckets_.push_back(first_buckets_.back() + 1 + (size32(pattern.transfers) / transfers_per_bucket));
  }
  cells_ = SharedLists(Lists<Cell>(first_buckets_.back(), {}));
  slowest_.resize(first_buckets_.back());
}

bool CrowdedCells::store(PatternId pattern, std::uint32_t cell, const BySample* pace) {
  const std::uint32_t buckets = first_buckets_[pattern + 1] - first_buckets_[pattern];
  const std::uint32_t bucket =
      first_buckets_[pattern] + static_cast<std::uint32_t>(((mix(0, cell) >> 32) * buckets) >> 32);
  const std::span<const Cell> old = std::ranges::equal_range(cells_[bucket], cell, {}, &Cell::cell);
  if (pace == nullptr ? old.empty() : !old.empty() && old.front().pace == *pace) return false;
  const Cell now{cell, pace != nullptr ? *pace : BySample{}};
  if (old.empty() && slowest_[bucket]) {
    raise(*slowest_[bucket], now.pace);
  } else {
    slowest_[bucket].reset();
  }
  cells_.replace(bucket, old, {&now, pace != nullptr ? 1U : 0U});
  return true;
}

BySample CrowdedCells::reached_by(PatternId pattern, std::size_t count) const {
  BySample reached{};
  std::vector<float> paces;
  for (std::size_t sample = 0; sample < samples; ++sample, paces.clear()) {
    for (std::uint32_t bucket = first_buckets_[pattern]; bucket < first_buckets_[pattern + 1]; ++bucket) {
      for (const Cell& cell : cells_[bucket]) paces.push_back(cell.pace[sample]);
    }
    if (paces.size() < count) break;
    const auto nth = paces.begin() + static_cast<std::ptrdiff_t>(count - 1);
    std::ranges::nth_element(paces, nth, std::greater());
    reached[sample] = *nth;
  }
  return reached;
}

BySample CrowdedCells::slowest(PatternId pattern) {
  BySample all{};
  for (std::uint32_t bucket = first_buckets_[pattern]; bucket < first_buckets_[pattern + 1]; ++bucket) {
    if (!slowest_[bucket]) {
      slowest_[bucket].emplace();
      for (const Cell& cell : cells_[bucket]) raise(*slowest_[bucket], cell.pace);
    }
    raise(all, *slowest_[bucket]);
  }
  return all;
}

}  // namespace lightcone
