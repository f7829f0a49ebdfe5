// Splits a study's replicas between separate jobs.

#pragma once

#include <cstdint>

namespace lightcone {

/// One of several jobs that split a study between them.
struct Shard {
  std::uint32_t index = 0;
  std::uint32_t count = 1;
  /// Without this, a shard that finds a decision's first round whole goes on to the end of the race.
  bool only_first_round = false;

  /// Each shard gets an even share of every point, and of a study with a single replica.
  std::uint32_t owner_of(std::uint32_t point, std::uint32_t replica) const { return (point + replica) % count; }
};

}  // namespace lightcone
