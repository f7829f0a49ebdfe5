#pragma once

#include <optional>
#include <span>
#include <vector>

#include "collectives/operation.hpp"
#include "fabric/fabric.hpp"

namespace lightcone {

/// An island is the part of a group that lies in one scale-up domain.
struct Island {
  std::span<const GpuId> gpus;
  /// Gives, for each of the island's NICs, the index in `gpus` of the first GPU beside it.
  std::vector<std::uint32_t> entries;

  std::uint32_t size() const { return size32(gpus); }

  /// Returns the index of the GPU whose NIC an NCCL channel uses to enter and leave the island. An NCCL channel is one
  /// of a collective's parallel rings or trees. It takes the same NIC in every island, and so keeps to its rail.
  std::uint32_t entry(std::uint32_t channel) const { return entries[channel % entries.size()]; }
};

/// Returns a group's islands in ascending order. They point into `group`, which must outlive them.
std::vector<Island> islands_of(const Fabric& fabric, const Group& group);

/// Returns the number of NCCL channels, which is the number of NICs of the island that has the fewest, up to the most
/// that the transport uses.
std::uint32_t channels_of(const Fabric& fabric, const std::vector<Island>& islands);

/// Splits a group into the subgroups of one level. At level 0 each rank is a subgroup, and at level 1 each island. Then
/// comes one level for each of the topology's blocks, such as leaf groups and pods, and last the whole group.
std::vector<std::span<const GpuId>> subgroups_of(const Fabric& fabric, const Group& group, std::uint32_t level);

/// The few numbers of a group from which the cost of a collective follows in closed form.
struct GroupShape {
  /// Describes how the subgroups of one level make up the larger subgroups of the next.
  struct Level {
    std::uint32_t number;
    /// One subgroup of the next level holds at most this many of this level.
    std::uint32_t most_subgroups;
    /// The first subgroup of the next level holds this many of this level.
    std::uint32_t first_subgroups;
    /// In a ring of this level's subgroups, no rank sends more than this share of the buffer.
    double heaviest;
    /// The largest subgroup of this level has this many ranks.
    std::uint32_t subgroup_ranks;
  };

  /// Sums up a group's lines on a torus.
  struct Torus {
    /// Every rank can receive at least this many links' worth.
    double least_capacity;
    /// It takes this many transfers to go through all axes.
    std::uint32_t hops;
    /// These count the links that such a transfer crosses.
    double mean_stride;
    std::uint32_t longest_stride;
    /// This is set if all lines are closed and all ranks alike, so that neighbours send each other equally much.
    bool symmetric;
  };

  /// Takes the shape of the group that spans the most scale-up domains.
  GroupShape(const Fabric& given, std::span<const Group> groups);

  /// Returns true if the group spans several scale-up domains, and so uses the network.
  bool crosses() const { return domains > 1; }
  /// Returns true if all islands have the same size.
  bool is_regular() const { return domains * widest == ranks; }

  /// Returns the payload rate at which a rank of the largest island can send to all its peers there.
  Rate scale_up_rate() const;

  /// Returns the mean number of network ports from one island to the next.
  double ports_apart() const { return 1.0 * (last_port - first_port) / (domains - 1); }

  /// Estimates the paths when each island sends to the one that is `islands` further on. It assumes that the GPUs
  /// between them, which belong to other groups, send likewise.
  PathEstimate path_estimate(double islands) const;
  PathEstimate farthest() const { return path_estimate(domains / 2.0); }

  const Fabric* fabric;
  std::uint32_t ranks = 0;
  std::uint32_t domains = 0;
  /// The largest island has this many ranks.
  std::uint32_t widest = 0;
  /// The largest island has this many NICs.
  std::uint32_t widest_nics = 0;
  std::uint32_t channels = 0;
  /// This is the network port of the first island's first GPU.
  std::uint32_t first_port = 0;
  /// This is the network port of the last island's first GPU.
  std::uint32_t last_port = 0;
  /// Lists only the levels at which several subgroups are joined.
  std::vector<Level> levels;
  /// This is set if the group spans several domains of a torus, and its lines join it.
  std::optional<Torus> torus;
};

}  // namespace lightcone
