#pragma once

#include <span>
#include <vector>

#include "collectives/operation.hpp"
#include "fabric/fabric.hpp"

namespace lightcone {

/// A group's GPUs in one scale-up domain.
struct Island {
  std::span<const GpuId> gpus;
  std::vector<std::uint32_t> entries;  // the first of `gpus` beside each NIC

  std::uint32_t size() const { return size32(gpus); }

  /// Where a channel enters and leaves. It takes the same NIC in every island, and so keeps to its rail.
  std::uint32_t entry(std::uint32_t channel) const { return entries[channel % entries.size()]; }
};

/// In ascending order. They refer to the group.
std::vector<Island> islands_of(const Fabric& fabric, const Group& group);

/// The NICs that a group has in every island.
std::uint32_t channels_of(const std::vector<Island>& islands);

/// A group falls into parts: at level 0 its ranks, at 1 its islands, then one level for each of the topology's blocks,
/// and last the whole group.
std::vector<std::span<const GpuId>> parts_of(const Fabric& fabric, const Group& group, std::uint32_t level);

/// The few numbers of a group from which the cost of a collective follows in closed form.
struct GroupShape {
  /// How the parts of one level make up those of the next.
  struct Level {
    std::uint32_t number;
    std::uint32_t most_parts;   // in one of the next level's
    std::uint32_t first_parts;  // in the first of those
    double heaviest;            // the share of the buffer that one rank sends, in a ring of such parts
    std::uint32_t part_ranks;   // of the largest part
  };

  /// Of the group that is spread most widely.
  GroupShape(const Fabric& given, std::span<const Group> groups);

  bool crosses() const { return domains > 1; }
  bool is_regular() const { return domains * widest == ranks; }

  /// From one island to the next, on average.
  double ports_apart() const { return 1.0 * (last_port - first_port) / (domains - 1); }

  /// When each island sends to the one so many further on. It takes the GPUs between them to do likewise.
  Passage passage(double islands) const;
  Passage farthest() const { return passage(domains / 2.0); }

  const Fabric* fabric;
  std::uint32_t ranks = 0;
  std::uint32_t domains = 0;
  std::uint32_t widest = 0;  // the ranks of the largest island
  std::uint32_t widest_nics = 0;
  std::uint32_t channels = 0;
  std::uint32_t first_port = 0;  // of the first island
  std::uint32_t last_port = 0;   // and of the last
  std::vector<Level> levels;     // those that join several parts
};

}  // namespace lightcone
