#pragma once

#include <bit>

#include "collectives/algorithms.hpp"

// What several algorithms have in common.

namespace lightcone {

constexpr bool is_any(Collective /*collective*/) { return true; }
constexpr bool is_no_all_to_all(Collective collective) { return collective != Collective::all_to_all; }
constexpr bool is_all_reduce(Collective collective) { return collective == Collective::all_reduce; }
constexpr bool is_all_reduce_or_rooted(Collective collective) {
  return is_all_reduce(collective) || has_root(collective);
}

/// A reduce-scatter, an all-gather, or one and then the other.
constexpr bool is_of_parts(Collective collective) { return is_no_all_to_all(collective) && !has_root(collective); }

/// The doublings that it takes to reach `count`.
constexpr std::uint32_t rounds_for(std::uint32_t count) {
  return static_cast<std::uint32_t>(std::bit_width(count - 1));
}

/// In a reduce-scatter of `count` blocks that starts with the nearest peer, the share of them that goes `distance` on:
/// those whose owner is an odd multiple of that distance away.
constexpr double share_at(std::uint32_t distance, std::uint32_t count) {
  const std::uint32_t blocks = (((count - 1) / distance) + 1) / 2;
  return 1.0 * blocks / count;
}

/// What a port sends and gets when NVSwitch reduces for `ranks`. With real software each GPU also fetches its slice of
/// the sum, and sends it back for the others.
inline double switched_share(const Transport& transport, std::uint32_t ranks) {
  return ranks == 1 ? 0 : transport.ideal ? 1 : 1 + (1.0 / ranks);
}

/// The first rank sends the whole buffer to each other at once; or, reversed, gets it.
Stage star_stage(const Call& call, bool reversed);

/// All pairs exchange 1/N of the buffer, each with one message; or rail by rail, having crossed scale-up first.
enum class Exchange : bool { direct, by_rail };
Plan exchange_plan(const Call& call, Exchange exchange);

}  // namespace lightcone
