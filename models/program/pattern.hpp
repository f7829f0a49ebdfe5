// Describes the traffic of one operation, such as an all-reduce: who sends to whom, how much, and for how many steps.

#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "fabric/router.hpp"

namespace lightcone {

using PatternId = Id<struct PatternTag>;

/// An all-to-all whose transfers are too many to list. Each member sends to each member in another scale-up domain. The
/// weight of a transfer is its source's `sends` times its destination's `gets`.
struct Mesh {
  struct Member {
    GpuId gpu;
    double sends;
    double gets;
  };

  /// The members are sorted by GPU.
  std::vector<Member> members;

  /// Returns an upper bound on the weight of one transfer.
  double heaviest() const {
    return std::ranges::max(members, {}, &Member::sends).sends * std::ranges::max(members, {}, &Member::gets).gets;
  }

  template <class Visit>
  void for_each_transfer(const Fabric& fabric, Visit visit) const {
    for (const Member& from : members) {
      const GpuId domain = fabric.cluster().domain_of(from.gpu);
      for (const Member& to : members) {
        const double weight = from.sends * to.gets;
        if (weight > 0 && fabric.cluster().domain_of(to.gpu) != domain)
          visit(direct_transfer(fabric, from.gpu, to.gpu, weight));
      }
    }
  }
};

/// The transfers that run together in one step of a collective. A pattern belongs to one channel.
struct Pattern {
  std::vector<Transfer> transfers;
  /// If true, a step pays the weighted mean of its transfers' latencies. Otherwise it pays the longest.
  bool pipelined = false;
  /// If true, a step pays only the latency of the links, and the software's time is in each phase's `overhead`.
  bool omits_software_latency = false;
  /// Only a pattern that omits the software's latency, and is not pipelined, may have meshes.
  std::vector<Mesh> meshes;
  /// The senders pace themselves, so that a transfer of weight 1 runs no faster than this. Packets ignore it.
  std::optional<Rate> most_rate;

  Seconds latency_of(const Route& route) const {
    return omits_software_latency ? route.latency - route.software : route.latency;
  }

  /// Returns an upper bound on the number of transfers in the meshes.
  double mesh_pairs() const {
    double pairs = 0;
    for (const Mesh& mesh : meshes) pairs += 1.0 * size32(mesh.members) * (size32(mesh.members) - 1);
    return pairs;
  }
};

/// A pattern that is repeated for some identical steps, such as the N - 1 steps of a ring all-gather.
struct Phase {
  PatternId pattern;
  /// A transfer of weight 1 moves this much in each step.
  Bytes bytes;
  double steps = 1;
  /// The software takes this long for the whole phase, on top of the steps.
  Seconds overhead{};
  /// This share of the bytes is the user's data. The rest stands for what the protocol and the algorithm waste.
  double payload_share = 1;

  Bytes all_bytes() const { return bytes * steps; }
  /// Returns the part of the phase's time that does not depend on its rate.
  Seconds delay(Seconds step_latency) const { return steps * step_latency + overhead; }
};

/// The phases of one operation, which run one after another.
using Schedule = std::vector<Phase>;

/// All the traffic of one channel. The phases of `operations` name their patterns by index into `patterns`.
struct ChannelPlan {
  std::vector<Pattern> patterns;
  std::vector<Schedule> operations;
};

/// Moves transfers on by whole nodes, so that one plan serves many channels that differ only in where they are.
struct NodeShift {
  std::uint32_t gpus = 0;
  std::uint32_t nics = 0;

  Transfer operator()(Transfer transfer) const {
    for (GpuId* gpu : {&transfer.from, &transfer.to}) gpu->index += gpus;
    for (NicId* nic : {&transfer.from_nic, &transfer.to_nic}) nic->index += nics;
    return transfer;
  }
};

}  // namespace lightcone
