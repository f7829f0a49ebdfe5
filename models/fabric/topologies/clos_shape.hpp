#pragma once

#include <vector>

#include "fabric/topologies/switch_ports.hpp"

namespace lightcone {

/// Declares `fabric.tiers`, for the topologies that can be a Clos.
Settings::Key tiers_key();

/// The numbers of one Clos.
///
/// Below the top, the switches of a level come in blocks. A block of level 0 is one leaf. A block of level t joins
/// `down` blocks of the level below, and has one switch for each uplink of such a block. Level 1's blocks are pods.
/// A block's uplinks are numbered switch by switch, so uplink p of every child block leads to switch p of the parent.
/// The top is the exception: `parallel` consecutive uplinks of each block lead to one top switch.
struct ClosShape {
  struct Level {
    std::uint32_t down;  // cables of one switch
    std::uint32_t up;
    std::uint32_t blocks;
    std::uint32_t width;  // switches in a block

    std::uint32_t uplinks() const { return width * up; }
  };

  std::uint32_t nics;
  std::uint32_t rails;        // 1 in a fat-tree, whose leaves take NICs in order
  std::vector<Level> levels;  // none if a single switch does
  std::uint32_t parallel = 1;

  std::uint32_t tiers() const { return size32(levels) + 1; }
  std::uint32_t top_switches() const { return levels.empty() ? 1 : ceil_div(levels.back().uplinks(), parallel); }

  /// Returns the first cable of each tier, and then the number of cables.
  std::vector<std::uint32_t> first_cables() const;

  std::uint32_t leaf_of(std::uint32_t nic) const {
    return levels.empty() ? 0 : (nic / rails / levels[0].down * rails) + (nic % rails);
  }

  /// The block of the next level up that holds this one. The top is block 0.
  std::uint32_t parent(std::size_t level, std::uint32_t block) const {
    return level + 1 < levels.size() ? block / levels[level + 1].down : 0;
  }
};

/// Refuses a Clos that cannot be cabled.
ClosShape fit_clos(const Settings& fabric, const SwitchPorts& ports, const Hosts& hosts, bool rail_optimized);

}  // namespace lightcone
