// Adds up the link spans of many routes.

#pragma once

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "fabric/route.hpp"

namespace lightcone {

/// Many routes share few links, so the shares of equal ranges of links are summed as they are added.
class SpanSum {
 public:
  /// The number of `transfers` only sets the first size of the table.
  explicit SpanSum(std::size_t transfers) { clear(transfers); }

  void clear(std::size_t transfers) {
    buckets_.assign(std::bit_ceil(16 * std::clamp<std::size_t>(transfers, 1, 1 << 12)), vacant);
    spans_.clear();
  }

  void add(IdRange<LinkId> links, double share) {
    std::uint32_t& bucket = bucket_of(links);
    if (bucket != vacant) {
      spans_[bucket].share += share;
      return;
    }
    bucket = size32(spans_);
    spans_.push_back({links, share});
    if (2 * spans_.size() > buckets_.size()) grow();
  }

  void add(const Route& route, double weight) {
    for (const auto& [links, share] : route.spans) add(links, share * weight);
  }

  /// Returns the sums, in the order in which their ranges were first added. The ranges may overlap.
  const std::vector<LinkSpan>& spans() const { return spans_; }
  /// Moves those sums out, and frees the table. Nothing may be added until `clear` is called.
  std::vector<LinkSpan> take() {
    buckets_ = std::vector<std::uint32_t>();
    return std::move(spans_);
  }

 private:
  static constexpr std::uint32_t vacant = ~0U;

  void grow() {
    const std::size_t size = 2 * buckets_.size();
    buckets_ = std::vector<std::uint32_t>();
    buckets_.assign(size, vacant);
    for (std::uint32_t index = 0; index < spans_.size(); ++index) bucket_of(spans_[index].links) = index;
  }

  /// Returns the bucket that holds the range, or else the vacant one for it. Sixteen consecutive links get consecutive
  /// buckets, which helps the cache because the flows of one switch are added together.
  std::uint32_t& bucket_of(IdRange<LinkId> links) {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    const std::uint64_t block = (std::uint64_t{links.count} << 28) ^ (links.first.index / 16);
    for (std::size_t place = (((block * golden_ratio) >> 40) * 16) + (links.first.index % 16);; place += 17) {
      std::uint32_t& bucket = buckets_[place & (buckets_.size() - 1)];
      if (bucket == vacant || spans_[bucket].links == links) return bucket;
    }
  }

  /// This is a hash table of indexes into `spans_`, with open addressing. It is at most half full.
  std::vector<std::uint32_t> buckets_;
  std::vector<LinkSpan> spans_;
};

}  // namespace lightcone
