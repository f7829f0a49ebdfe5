#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "fabric/packing.hpp"
#include "fabric/wiring.hpp"

namespace lightcone {

/// Lists the parts of one network, numbered from 0. A cable's end at a NIC has the index of a port of the network.
struct Blueprint {
  std::vector<Cable> cables;
  std::vector<Switch> switches;
  /// Gives the region of each port. Every region has at least one port.
  std::vector<RegionId> port_regions;
  /// Pairs each port that has no cable of its own with the cables that it shares.
  std::vector<std::pair<std::uint32_t, CableId>> borrowed_cables;

  RegionId regions() const;
  void add_cable(std::uint32_t tier, RegionId region, End lower, End upper);
  void add_switch(std::uint32_t tier, RegionId region, IdRange<CableId> uplinks = {});
};

/// These two make a wiring that looks its parts up in tables. It serves networks whose parts follow no rule.
void pack_wiring(const Blueprint& blueprint, Packer& packer);
std::shared_ptr<const NetworkWiring> unpack_wiring(Unpacker& tables);

}  // namespace lightcone
