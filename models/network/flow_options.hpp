#pragma once

#include <optional>
#include <vector>

#include "lightcone/window_log.hpp"
#include "network/program.hpp"

namespace lightcone {

struct FlowOptions {
  /// The feedback delay is at most this share of the shortest phase that crosses regions. Up to a half keeps
  /// uncontended times exact; the smaller it is, the better short phases feel contention.
  double delay_share = 0.125;
  bool ignore_stragglers = false;
  /// Runs these alone, with their channels, which must have no other member. Means are then over these actors, and
  /// the others finish at zero.
  std::optional<IdRange<ActorId>> only_actors;

  // The rest only add to the outcome.
  bool keep_uses = false;
  bool measure_links = false;
  std::vector<LinkId> watched_links;   // whose use over time is measured too
  std::vector<ActorId> traced_actors;  // sorted; the uses of their channels are kept as well
  WindowLog* window_log = nullptr;     // filled in, on one thread of one rank
};

}  // namespace lightcone
