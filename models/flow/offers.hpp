// Keeps the rates that regions offer to a phase that crosses them. The phase runs at the least.

#pragma once

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "flow/messages.hpp"
#include "lightcone/prefetch.hpp"

namespace lightcone {

inline constexpr Rate no_offer{std::numeric_limits<double>::infinity()};

/// Holds each region's latest offer for one run of a pattern, in a hash table with open addressing. A pattern's regions
/// are mostly consecutive, so each is its own hash, and the table may fill up.
class Offers {
 public:
  void clear() {
    table_.clear();
    least_ = no_offer;
  }

  /// Replaces the sending region's earlier offer, if it made one. Returns true if the least offer has changed.
  bool note(const message::Offer& offer) {
    const Rate before = std::exchange(entry_of(offer.region).rate, offer.rate);
    const Rate least = before == least_ && offer.rate > before ? std::ranges::min(table_, {}, &Entry::rate).rate
                                                               : std::min(least_, offer.rate);
    return std::exchange(least_, least) != least;
  }

  /// Prefetches the memory that `note` reads.
  void anticipate(RegionId region) const {
    if (!table_.empty()) prefetch(&table_[region & (table_.size() - 1)]);
  }

  /// Returns the least offer, or the `uncontended` rate if that is less.
  Rate least(Rate uncontended) const { return std::min(uncontended, least_); }

 private:
  static constexpr RegionId vacant = ~RegionId{0};

  struct Entry {
    RegionId region = vacant;
    Rate rate = no_offer;
  };

  Entry& entry_of(RegionId region) {
    for (std::size_t tried = 0; tried < table_.size(); ++tried) {
      Entry& entry = table_[(region + tried) & (table_.size() - 1)];
      if (entry.region == vacant) entry.region = region;
      if (entry.region == region) return entry;
    }
    constexpr std::size_t least_size = 4;
    for (const Entry& old : std::exchange(table_, std::vector<Entry>(std::max(2 * table_.size(), least_size))))
      entry_of(old.region) = old;
    return entry_of(region);
  }

  Rate least_ = no_offer;
  /// Its size is a power of two, or zero.
  std::vector<Entry> table_;
};

}  // namespace lightcone
