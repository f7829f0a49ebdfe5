#include "fabric/topology.hpp"

#include <algorithm>
#include <stdexcept>

namespace lightcone {
namespace {

/// Parts are added tier by tier.
template <class Part>
Position next_position(const std::vector<Part>& parts, std::uint32_t tier) {
  const bool follows = !parts.empty() && parts.back().position.tier == tier;
  return {follows ? parts.back().position.index + 1 : 0, 0, 0, static_cast<std::uint16_t>(tier)};
}

}  // namespace

RegionId Blueprint::regions() const { return std::ranges::max(port_regions) + 1; }

void Blueprint::add_cable(std::uint32_t tier, RegionId region, End lower, End upper) {
  cables.push_back({next_position(cables, tier), region, lower, upper});
}

void Blueprint::add_switch(std::uint32_t tier, RegionId region, IdRange<CableId> uplinks) {
  switches.push_back({next_position(switches, tier), region, uplinks});
}

bool Topology::spread_all_pairs(const Network& /*network*/, std::span<const PortShare> /*demands*/,
                                Route& /*route*/) const {
  throw std::logic_error("a topology with leaves spreads all pairs leaf by leaf");
}

Passage Topology::passage(std::uint32_t first, std::uint32_t last, double distance) const {
  Passage passage;
  for (const Block& block : facts_.blocks) {
    if (first / block.ports == last / block.ports) break;
    const double leaving = std::min(1.0, distance / block.ports);
    passage = {std::max(passage.congestion, leaving / block.taper), passage.mean_links + (2 * leaving),
               passage.most_links + 2};
  }
  return passage;
}

}  // namespace lightcone
