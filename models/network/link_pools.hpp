#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "fabric/route.hpp"

namespace lightcone {

/// Cuts links into the fewest pools such that each of some ranges is a run of whole pools. All links of a pool then
/// carry the same traffic, so they are one resource. Pools between the ranges are unused.
class LinkPools {
 public:
  /// `links_of(item)` is an item's range.
  template <class Items, class LinksOf>
  LinkPools(const Items& items, LinksOf links_of) {
    cuts_.reserve(2 * items.size());
    for (const auto& item : items) {
      const IdRange<LinkId> links = std::invoke(links_of, item);
      cuts_.push_back(links.first);
      cuts_.push_back(links.first + links.count);
    }
    std::ranges::sort(cuts_);
    cuts_.erase(std::unique(cuts_.begin(), cuts_.end()), cuts_.end());
  }

  std::size_t size() const { return cuts_.empty() ? 0 : cuts_.size() - 1; }
  IdRange<LinkId> links(std::size_t pool) const { return {cuts_[pool], cuts_[pool + 1] - cuts_[pool]}; }

  /// Calls `visit(pool)` for the pools that make up one of the ranges.
  template <class Visit>
  void for_each_in(IdRange<LinkId> range, Visit visit) const {
    std::size_t pool = first_from(range.first);
    for (; range.contains(cuts_[pool]); ++pool) visit(pool);
  }

 private:
  /// A binary search with no branch, which the processor would guess wrong half the time.
  std::size_t first_from(LinkId cut) const {
    std::size_t pool = 0;
    for (std::size_t left = cuts_.size(); left > 1; left -= left / 2)
      pool += cuts_[pool + (left / 2)].index <= cut.index ? left / 2 : 0;
    return pool;
  }

  std::vector<LinkId> cuts_;
};

}  // namespace lightcone
