// The ring algorithm. A ring visits all of a group's GPUs in a scale-up domain, and then crosses to the next domain
// once. There is one ring for each NCCL channel, and where the topology allows, each runs both ways round. A broadcast
// is a ring that is cut just before its root.

#include "collectives/algorithms/stages.hpp"

namespace lightcone {
namespace {

/// Returns the load on a GPU's scale-up port, as a multiple of the rings' bytes. Ideally that is the share `passing` of
/// them that cross scale-up. A real GPU copies all of them, and at less than its scale-up rate. On a mesh the
/// links are the limit, and not the GPU.
double relayed(const FabricSpec& spec, double passing) {
  return (spec.transport.ideal || spec.cluster.has_mesh() ? passing : 1) / spec.transport.relay_efficiency;
}

/// Returns the share of the rings' bytes that reach the busiest GPU of an island through scale-up.
double passing_share(std::uint32_t ranks, std::uint32_t channels) { return ranks == channels ? 1 - (1.0 / ranks) : 1; }

/// Adds each ring's transfer from the last GPU that it visits in one island to the first in the next.
void cross(Wiring& wiring, const Island& from, const Island& to, double share, bool cut) {
  const Fabric& fabric = wiring.fabric();
  for (std::uint32_t channel = 0; channel < wiring.channels(); ++channel) {
    const std::uint32_t exit = from.entry(channel);
    const GpuId last = from.gpus[(exit + from.size() - 1) % from.size()];
    const GpuId entry = to.gpus[to.entry(channel)];
    if (cut && entry == wiring.group()[0]) continue;
    wiring.add({last, entry, fabric.nic_of(from.gpus[exit]), fabric.nic_of(entry), false, share / wiring.channels()});
  }
}

CollectivePlan plan(const Call& call) {
  const GroupShape& shape = call.shape;
  const bool cut = has_root(call.collective);
  const double steps = shape.ranks - 1;
  const double share = cut ? 1 : steps / shape.ranks;
  Stage stage{.number = cut ? 1U : 0U,
              .wire = [cut](Wiring& wiring) { wire_rings(wiring, cut); },
              .hops = {steps, 0},
              .load = {share, 0},
              .path_estimate = shape.path_estimate(1),
              .laps = laps_of(call.collective),
              .reversed = call.collective == Collective::reduce,
              .lockstep = true};
  if (shape.crosses()) {
    const double crossings = steps * shape.domains / shape.ranks;
    const double ways = call.spec().topology->facts().rings_both_ways ? 2 : 1;
    const double within = shape.widest > 1 ? relayed(call.spec(), passing_share(shape.widest, shape.channels)) : 0;
    stage.hops = {steps - crossings, crossings};
    stage.load = {share * within, share / shape.channels / ways};
    stage.relays = !cut && !call.transport().ideal;
  } else {
    stage.ramp = ramp_of(steps, call.transport().most_channels, call.transport().ring_ramp);
  }
  // A ring that snakes along a torus's lines is never faster than all of them at once, unless scale-up helps it.
  return {.stages = {std::move(stage)}, .automatic = !shape.torus || shape.widest > 1};
}

}  // namespace

void wire_rings(Wiring& wiring, bool cut) {
  const Group& group = wiring.group();
  const double share = cut ? 1 : 1 - (1.0 / size32(group));
  const std::vector<const Island*> tour = wiring.tour();
  if (tour.size() == 1) {
    for (std::uint32_t rank = cut ? 1 : 0; rank < group.size(); ++rank) wiring.pass(*tour[0], rank, share);
    return;
  }
  const bool both_ways = wiring.fabric().topology().facts().rings_both_ways;
  for (std::size_t place = 0; place < tour.size(); ++place) {
    const Island& here = *tour[place];
    const Island& next = *tour[(place + 1) % tour.size()];
    if (here.size() > 1) {
      const double passing = passing_share(here.size(), wiring.channels());
      wiring.chain(here, share * relayed(wiring.fabric().spec(), passing) / passing, Wiring::Way::onward);
    }
    cross(wiring, here, next, both_ways ? share / 2 : share, cut);
    if (both_ways) cross(wiring, next, here, share / 2, cut);
  }
}

const Method ring_method{Algorithm::ring, plan, is_no_all_to_all,
                         "a ring passes the same data on, and an all-to-all has other data for each peer"};

}  // namespace lightcone
