#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "fabric/route.hpp"

namespace lightcone {

/// Many routes may share few links, so equal ranges add up as they come.
class SpanSum {
 public:
  explicit SpanSum(std::size_t transfers) {
    make_room(std::bit_ceil(4 * std::clamp<std::size_t>(transfers, 1, 1 << 18)));
  }

  void add(IdRange<LinkId> links, double share) {
    if (2 * spans_.size() == places_.size()) make_room(2 * spans_.size());
    std::uint32_t& place = place_of(links);
    if (place == vacant) {
      place = size32(spans_);
      spans_.push_back({links, 0});
    }
    spans_[place].share += share;
  }

  void add(const Route& route, double weight) {
    for (const auto& [links, share] : route.spans) add(links, share * weight);
  }

  /// In no order, and they may overlap.
  const std::vector<LinkSpan>& spans() const { return spans_; }

 private:
  static constexpr std::uint32_t vacant = ~0U;

  void make_room(std::size_t spans) {
    spans_.reserve(spans);
    places_.assign(2 * spans, vacant);
    for (std::uint32_t place = 0; place < spans_.size(); ++place) place_of(spans_[place].links) = place;
  }

  std::uint32_t& place_of(IdRange<LinkId> links) {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    const std::uint64_t key = (std::uint64_t{links.count} << 32) | links.first.index;
    for (std::size_t cell = (key * golden_ratio) >> 32;; ++cell) {
      std::uint32_t& place = places_[cell & (places_.size() - 1)];
      if (place == vacant || spans_[place].links == links) return place;
    }
  }

  std::vector<std::uint32_t> places_;  // in `spans_`: an open hash table, at most half full
  std::vector<LinkSpan> spans_;
};

}  // namespace lightcone
