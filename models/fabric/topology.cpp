#include "fabric/topology.hpp"

namespace lightcone {
namespace {

/// Parts are added tier by tier.
template <class Part>
Position next_position(const std::vector<Part>& parts, std::uint32_t tier) {
  const bool follows = !parts.empty() && parts.back().position.tier == tier;
  return {follows ? parts.back().position.index + 1 : 0, 0, 0, static_cast<std::uint16_t>(tier)};
}

}  // namespace

void Blueprint::add_cable(std::uint32_t tier, RegionId region, End lower, End upper) {
  cables.push_back({next_position(cables, tier), region, lower, upper});
}

void Blueprint::add_switch(std::uint32_t tier, RegionId region, IdRange<CableId> uplinks) {
  switches.push_back({next_position(switches, tier), region, uplinks});
}

}  // namespace lightcone
