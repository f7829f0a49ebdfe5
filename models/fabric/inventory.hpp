#pragma once

#include <vector>

#include "fabric/ids.hpp"

namespace lightcone {

/// Where a cable or switch sits. It names the same part in two designs that both have it.
struct Position {
  std::uint16_t site;
  std::uint16_t tier;
  std::uint32_t index;  // among that tier's, in that site
};

struct Cable {
  Position position;
  RegionId region;
  std::uint32_t lower;  // a NIC in tier 0, and otherwise a switch
  SwitchId upper;
};

struct Switch {
  Position position;
  RegionId region;
  IdRange<CableId> uplinks;
  std::vector<CableId> downlinks;
};

enum class Direction : std::uint8_t { up, down };

/// Links are numbered: all `cables` going up, all going down, and then the scale-up ports.
constexpr LinkId link_of(CableId cable, Direction direction, std::uint32_t cables) {
  return {cable.index + (direction == Direction::down ? cables : 0)};
}

/// Every part of the scale-out fabric, over all sites.
struct Inventory {
  std::uint32_t regions = 0;
  IdVector<NodeId, RegionId> node_regions;
  IdVector<NicId, CableId> nic_cables;
  IdVector<CableId, Cable> cables;
  IdVector<SwitchId, Switch> switches;
  std::vector<SwitchId> leaves;
  /// The cable of each. A cable's two are neighbours, the lower end first.
  IdVector<TransceiverId, CableId> transceivers;

  LinkId link(CableId cable, Direction direction) const { return link_of(cable, direction, size32(cables)); }
  bool is_scale_up(LinkId id) const { return id.index >= 2 * cables.size(); }
  CableId cable_of(LinkId id) const { return {id.index < cables.size() ? id.index : id.index - size32(cables)}; }
  LinkId scale_up_link(GpuId gpu, Direction direction) const {
    return {(2 * (size32(cables) + gpu.index)) + (direction == Direction::down ? 1 : 0)};
  }
  GpuId gpu_of(LinkId id) const { return {(id.index / 2) - size32(cables)}; }
};

}  // namespace lightcone
