// Routes a pattern, which gives the load that it puts on the links and its time with the fabric to itself.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "program/program.hpp"

namespace lightcone {

/// A routed pattern.
struct Load {
  /// Each span's share says how many transfers of weight 1 cross each of its links. Spans are sorted and disjoint.
  std::vector<LinkSpan> spans;
  /// One step pays this latency.
  Seconds latency{};
  /// A transfer of weight 1 runs at this rate if nothing else runs. It is zero if any transfer has no path.
  Rate rate;
};

/// Hashing each flow to a path is too slow for a pattern with more flows than this. Its meshes are then spread evenly
/// over their paths, whatever the routing.
inline constexpr double most_hashed_flows = 1e7;
bool has_too_many_flows(const Pattern& pattern, const FabricSpec& spec);

/// Returns the warning for the user that a pattern has too many flows to hash.
std::string spread_flows_warning();
/// Returns that warning if it holds for any pattern of the program.
std::optional<std::string> routing_warning(const Program& program, const FabricSpec& spec);

/// Routes every transfer of a pattern. The pattern's id is part of the ECMP hash.
Load route_pattern(const Program& program, PatternId id, const Router& router);

/// Returns a phase's time with the fabric to itself: steps × (latency + bytes / rate) + overhead.
inline Seconds uncontended_time(const Phase& phase, Rate rate, Seconds latency) {
  return phase.all_bytes() / rate + phase.delay(latency);
}

}  // namespace lightcone
