#pragma once

#include <algorithm>
#include <bit>

#include "collectives/algorithms.hpp"

// These are the pieces that several algorithms share. The predicates serve as a Method's `has_form`.

namespace lightcone {

constexpr bool is_any(Collective /*collective*/) { return true; }
constexpr bool is_no_all_to_all(Collective collective) { return collective != Collective::all_to_all; }
constexpr bool is_all_reduce(Collective collective) { return collective == Collective::all_reduce; }
constexpr bool is_all_reduce_or_rooted(Collective collective) {
  return is_all_reduce(collective) || has_root(collective);
}

/// Returns true if each rank owns one piece of the buffer, as in a reduce-scatter, an all-gather, or an all-reduce that
/// is made of those two.
constexpr bool is_sharded(Collective collective) { return is_no_all_to_all(collective) && !has_root(collective); }

/// Returns the number of doublings that it takes to get from 1 to at least `count`.
constexpr std::uint32_t rounds_for(std::uint32_t count) {
  return static_cast<std::uint32_t>(std::bit_width(count - 1));
}

/// Returns the share of the buffer that a rank sends to its peer at `distance`, in a reduce-scatter among `count` ranks
/// that starts with the nearest peer. It sends the pieces whose owner is an odd multiple of that distance away.
constexpr double share_at(std::uint32_t distance, std::uint32_t count) {
  const std::uint32_t blocks = (((count - 1) / distance) + 1) / 2;
  return 1.0 * blocks / count;
}

/// Returns the share of the buffer that a scale-up port sends, and also receives, when NVSwitch reduces for `ranks`
/// GPUs. With real software each GPU also fetches its slice of the sum, and sends it back for the others. The
/// slices get smaller with more GPUs, but the published rates stop rising at eight.
inline double switched_share(const Transport& transport, std::uint32_t ranks) {
  return ranks == 1 ? 0 : transport.ideal ? 1 : 1 + (1.0 / std::min(ranks, 8U));
}

/// Returns true if the scale-up switches can reduce for a group. NCCL does not ask them to for only two GPUs.
inline bool reduces_within(const Call& call) {
  const Cluster& cluster = call.spec().cluster;
  return cluster.gpu.reduces_in_switches && !cluster.has_mesh() && call.shape.widest > (call.transport().ideal ? 1 : 2);
}

/// Returns the time that it takes to start a reduction in the scale-up switches.
inline Seconds reduction_setup(const Call& call) {
  return call.transport().reduction_setup + (call.shape.widest * call.transport().reduction_rank_time);
}

/// Returns the ramp of a pipeline that is `hops` long, and has one of NCCL's chunks on each of `channels` at each hop.
inline Ramp ramp_of(double hops, double channels, double most) {
  constexpr Bytes chunk{512 * 1024};
  return {chunk * hops * channels, most};
}

/// Returns the ramp of a reduction in the scale-up switches whose sums then take `network_hops`. Up to 32 GPUs lead a
/// slice each, on all channels. Their chunks have a quarter of the usual size, or an eighth between domains, and take
/// three hops to be scattered, summed and gathered. A deeper tree takes longer to fill.
inline Ramp reduction_ramp(const Call& call, double network_hops) {
  const GroupShape& shape = call.shape;
  const double leaders = std::min(shape.crosses() ? shape.widest_nics : shape.widest, 32U);
  Ramp ramp = ramp_of(3 + network_hops, leaders * call.transport().most_channels / (shape.crosses() ? 8 : 4),
                      call.transport().reduction_ramp * std::max(network_hops / 2, 1.0));
  ramp.keeps_chunks = shape.crosses();
  return ramp;
}

/// Adds the transfers of NCCL's rings. If they are `cut`, they end before the root.
void wire_rings(Wiring& wiring, bool cut);

/// Returns the plan that uses all axes of a torus at once. The group's shape must have its `torus`.
CollectivePlan torus_plan(const Call& call);

/// Returns a stage in which the first rank sends the whole buffer to all others at once. If it is `reversed`, the first
/// rank receives it from them.
Stage star_stage(const Call& call, bool reversed);

/// The two ways for all pairs of N ranks to exchange 1/N of the buffer. Under `direct` each pair has a message of its
/// own. Under `by_rail` the data first crosses scale-up to the destination's rail, as with NCCL's PXN.
enum class Exchange : bool { direct, by_rail };
CollectivePlan exchange_plan(const Call& call, Exchange exchange);

}  // namespace lightcone
