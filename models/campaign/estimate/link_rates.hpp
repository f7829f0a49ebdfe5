#pragma once

#include <algorithm>

#include "fabric/health.hpp"

namespace lightcone {

/// What links carry, from tables small enough to stay in the cache. Nearly all links are healthy.
class LinkRates {
 public:
  explicit LinkRates(const Fabric& fabric) : inventory_(&fabric.inventory()) {
    for (const CableId cable : inventory_->cables.ids()) {
      const Rate rate = fabric.tier_of(cable).payload_rate;
      if (runs_.empty() || runs_.back().second != rate) runs_.emplace_back(cable, rate);
    }
  }

  /// As Health::least_rate.
  Rate least(IdRange<LinkId> links, const Health& health) const {
    if (inventory_->is_scale_up(links.first)) return health.least_rate(links);
    const CableId cable = inventory_->cable_of(links.first);
    if (!health.impaired({cable, links.count}).empty()) return health.least_rate(links);
    return std::ranges::upper_bound(runs_, cable, {}, &std::pair<CableId, Rate>::first)[-1].second;
  }

 private:
  const Inventory* inventory_;
  std::vector<std::pair<CableId, Rate>> runs_;  // of cables with one rate, each by its first
};

}  // namespace lightcone
