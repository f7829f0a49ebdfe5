#pragma once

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
      if (cuts_.empty() || cuts_.back() != links.first) cuts_.push_back(links.first);
      cuts_.push_back(links.first + links.count);
    }
    sort_cuts();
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
  /// The cuts among 64 links in a row.
  struct Word {
    std::uint64_t bits = 0;
    std::uint32_t cuts_before = 0;
  };

  void sort_cuts();
  std::size_t first_from(LinkId cut) const;

  std::vector<LinkId> cuts_;
  std::vector<Word> words_;  // from the first cut on; none if cuts are too far apart for that to pay
};

}  // namespace lightcone
