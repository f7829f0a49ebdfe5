// Implements the store of congested link bundles, with its buckets and their cached maxima.

#include "step/estimate/congested_bundles.hpp"

#include <algorithm>

#include "lightcone/random.hpp"

namespace lightcone {

CongestedBundles::CongestedBundles(const Program& program) : first_buckets_{0} {
  constexpr std::uint32_t transfers_per_bucket = 64;
  for (const Pattern& pattern : program.patterns()) {
    first_buckets_.push_back(first_buckets_.back() + 1 + (size32(pattern.transfers) / transfers_per_bucket));
  }
  buckets_ = SharedLists(Lists<Congestion>(first_buckets_.back(), {}));
  slowest_.resize(first_buckets_.back());
}

bool CongestedBundles::store(PatternId pattern, std::uint32_t bundle, const BySample* byte_times) {
  const std::uint32_t buckets = first_buckets_[pattern + 1] - first_buckets_[pattern];
  // Bundles are stored in ascending order, so neighbours share a bucket, which is then still in the cache.
  constexpr std::uint32_t neighbours = 64;
  // This scales the upper 32 bits of the hash to the number of buckets, which avoids a division.
  const std::uint32_t bucket =
      first_buckets_[pattern] + static_cast<std::uint32_t>(((mix(0, bundle / neighbours) >> 32) * buckets) >> 32);
  const std::span<const Congestion> old = std::ranges::equal_range(buckets_[bucket], bundle, {}, &Congestion::bundle);
  if (byte_times == nullptr ? old.empty() : !old.empty() && old.front().byte_times == *byte_times) return false;
  const Congestion now{bundle, byte_times != nullptr ? *byte_times : BySample{}};
  // A new bundle can only raise the cached maximum. Any other change may lower it.
  if (old.empty() && slowest_[bucket]) {
    raise_to(*slowest_[bucket], now.byte_times);
  } else {
    slowest_[bucket].reset();
  }
  buckets_.replace(bucket, old, {&now, byte_times != nullptr ? 1U : 0U});
  return true;
}

BySample CongestedBundles::reached_by(PatternId pattern, std::size_t count) const {
  BySample reached{};
  std::vector<float> values;
  for (std::size_t sample = 0; sample < samples; ++sample, values.clear()) {
    for (std::uint32_t bucket = first_buckets_[pattern]; bucket < first_buckets_[pattern + 1]; ++bucket) {
      for (const Congestion& congestion : buckets_[bucket]) values.push_back(congestion.byte_times[sample]);
    }
    if (values.size() < count) break;
    const auto nth = values.begin() + static_cast<std::ptrdiff_t>(count - 1);
    std::ranges::nth_element(values, nth, std::greater());
    reached[sample] = *nth;
  }
  return reached;
}

BySample CongestedBundles::slowest(PatternId pattern) {
  BySample all{};
  for (std::uint32_t bucket = first_buckets_[pattern]; bucket < first_buckets_[pattern + 1]; ++bucket) {
    if (!slowest_[bucket]) {
      slowest_[bucket].emplace();
      for (const Congestion& congestion : buckets_[bucket]) raise_to(*slowest_[bucket], congestion.byte_times);
    }
    raise_to(all, *slowest_[bucket]);
  }
  return all;
}

}  // namespace lightcone
