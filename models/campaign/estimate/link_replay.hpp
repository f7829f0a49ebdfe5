#pragma once

#include <limits>

#include <vector>

#include "campaign/estimate/overlap.hpp"

namespace lightcone {

struct LinkUser {
  PatternId pattern;
  ChannelId channel;                    // whose patterns take turns
  std::span<const Overlap::Busy> uses;  // of its pattern in the healthy step; a replay consumes them
  double share;
  double top_rate;  // bytes a second, of each transfer

  BySample busy_seconds{};
  BySample bytes{};

  double start = std::numeric_limits<double>::infinity();  // of its next use, in seconds, once that has its turn
  double left = 0;                                         // bytes of that use
  double rate = 0;
};

/// Plays the healthy step's operations through one link, as if the fabric had no other, and fills in each user's busy
/// time and bytes. Operations that the link slows run on into later ones, so this finds the overlaps that a fault
/// makes. None starts earlier than it did, or nearer to the end of the one before. It reorders the users.
void replay_link(std::vector<LinkUser>& users, double capacity);

}  // namespace lightcone
