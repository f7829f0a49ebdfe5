#pragma once

#include <optional>
#include <string>
#include <vector>

#include "network/program.hpp"

namespace lightcone {

/// A routed pattern: how many transfers' worth of bytes one step puts on each link that it uses.
struct Load {
  std::vector<LinkSpan> spans;  // sorted and disjoint
  Seconds latency{};            // of one step
  Rate rate;                    // of a transfer of weight 1, with the fabric to itself; zero if one has no path
};

/// The meshes of a pattern with more flows than this are spread evenly, whatever the routing.
inline constexpr double most_hashed_flows = 1e7;
bool has_too_many_flows(const Pattern& pattern, const FabricSpec& spec);

/// What to tell the user, if a program has such a pattern.
std::optional<std::string> routing_warning(const Program& program, const FabricSpec& spec);

Load route_pattern(const Program& program, PatternId id, const Router& router);

/// Time with the fabric to itself: steps × (latency + bytes / rate) + overhead.
inline Seconds uncontended_time(const Phase& phase, Rate rate, Seconds latency) {
  return phase.all_bytes() / rate + phase.delay(latency);
}

}  // namespace lightcone
