#pragma once

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "fabric/route.hpp"

namespace lightcone {

/// Many routes may share few links, so equal ranges add up as they come.
class SpanSum {
 public:
  explicit SpanSum(std::size_t transfers) : cells_(std::bit_ceil(8 * std::clamp<std::size_t>(transfers, 1, 1 << 9))) {}

  void add(IdRange<LinkId> links, double share) {
    LinkSpan& cell = cell_of(links);
    cell.share += share;
    if (!is_vacant(cell)) return;
    cell.links = links;
    if (2 * ++filled_ > cells_.size()) grow();
  }

  void add(const Route& route, double weight) {
    for (const auto& [links, share] : route.spans) add(links, share * weight);
  }

  /// In no order, and they may overlap.
  std::vector<LinkSpan> spans() && {
    std::erase_if(cells_, is_vacant);
    return std::move(cells_);
  }

 private:
  static bool is_vacant(const LinkSpan& cell) { return cell.links.count == 0; }

  void grow() {
    for (const LinkSpan& span : std::exchange(cells_, std::vector<LinkSpan>(4 * cells_.size()))) {
      if (!is_vacant(span)) cell_of(span.links) = span;
    }
  }

  /// Sixteen neighbouring links have neighbouring cells, since one switch's flows come together.
  LinkSpan& cell_of(IdRange<LinkId> links) {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    const std::uint64_t block = (std::uint64_t{links.count} << 28) ^ (links.first.index / 16);
    for (std::size_t place = (((block * golden_ratio) >> 40) * 16) + (links.first.index % 16);; place += 17) {
      LinkSpan& cell = cells_[place & (cells_.size() - 1)];
      if (cell.links == links || is_vacant(cell)) return cell;
    }
  }

  std::vector<LinkSpan> cells_;  // an open hash table, at most half full
  std::size_t filled_ = 0;
};

}  // namespace lightcone
