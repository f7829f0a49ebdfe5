#include "collectives/ring.hpp"

#include <algorithm>

namespace lightcone {
namespace {

/// A group's GPUs in one scale-up domain.
struct Island {
  std::vector<GpuId> gpus;
  std::vector<std::size_t> entries;  // the first of `gpus` beside each NIC
};

std::vector<Island> islands_of(const Fabric& fabric, const Group& group) {
  std::vector<Island> islands;
  for (const GpuId gpu : group) {
    if (islands.empty() || fabric.cluster().domain_of(gpu) != fabric.cluster().domain_of(islands.back().gpus[0])) {
      islands.emplace_back();
    }
    Island& island = islands.back();
    if (island.gpus.empty() || fabric.nic_of(gpu) != fabric.nic_of(island.gpus.back())) {
      island.entries.push_back(island.gpus.size());
    }
    island.gpus.push_back(gpu);
  }
  std::ranges::sort(islands, {}, [&](const Island& island) {
    const Port port = fabric.spec().port_of(fabric.nic_of(island.gpus[0]), 0);
    return std::pair(fabric.topology().tour_position(port.index), island.gpus[0]);
  });
  return islands;
}

void add_ring(const Fabric& fabric, const std::vector<Island>& islands, std::size_t ring, Pattern& pattern) {
  for (std::size_t index = 0; index < islands.size(); ++index) {
    const Island& island = islands[index];
    const auto member = [&](std::size_t step) {
      return island.gpus[(island.entries[ring % island.entries.size()] + step) % island.gpus.size()];
    };
    for (std::size_t step = 1; step < island.gpus.size(); ++step) {
      pattern.transfers.push_back(direct_transfer(fabric, member(step - 1), member(step)));
    }
    const Island& next = islands[(index + 1) % islands.size()];
    const GpuId entry = next.gpus[next.entries[ring % next.entries.size()]];
    pattern.transfers.push_back(
        {member(island.gpus.size() - 1), entry, fabric.nic_of(member(0)), fabric.nic_of(entry)});
  }
}

}  // namespace

Ring::Ring(const Fabric& fabric, std::span<const Group> groups)
    : pattern_{{}, !fabric.spec().transport.ideal},
      ranks_(size32(groups.front())),
      rings_(ranks_),
      launch_(fabric.spec().transport.launch) {
  std::vector<std::vector<Island>> islands;
  bool crosses = false;
  for (const Group& group : groups) {
    if (islands.emplace_back(islands_of(fabric, group)).size() == 1) continue;
    crosses = true;
    for (const Island& island : islands.back()) rings_ = std::min(rings_, size32(island.entries));
  }
  if (!crosses) rings_ = 1;
  const bool both_ways = crosses && fabric.topology().facts().rings_both_ways;
  for (std::vector<Island>& of_group : islands) {
    for (int way = 0; way < (both_ways ? 2 : 1); ++way) {
      for (std::size_t ring = 0; ring < rings_; ++ring) add_ring(fabric, of_group, ring, pattern_);
      std::ranges::reverse(of_group);
    }
  }
  if (both_ways) rings_ *= 2;
}

Schedule Ring::schedule(Collective collective, Bytes size, double times) const {
  const double steps = (collective == Collective::all_reduce ? 2.0 : 1.0) * (ranks_ - 1) * times;
  if (steps == 0) return {};
  return {{{0}, size / ranks_ / rings_, steps, launch_ * times}};
}

Schedule unfolded(const Schedule& schedule) {
  Schedule steps;
  for (const Phase& phase : schedule) {
    steps.insert(steps.end(), static_cast<std::size_t>(phase.steps), {phase.pattern, phase.bytes});
    steps.back().overhead = phase.overhead;
  }
  return steps;
}

}  // namespace lightcone
