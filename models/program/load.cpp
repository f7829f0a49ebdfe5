// Routes single patterns, and tells which have too many flows to hash.

#include "program/load.hpp"

#include <utility>

#include "program/pattern_router.hpp"

namespace lightcone {

bool has_too_many_flows(const Pattern& pattern, const FabricSpec& spec) {
  return spec.routing != Routing::adaptive && pattern.mesh_pairs() * spec.flows * spec.planes > most_hashed_flows;
}

std::string spread_flows_warning() {
  return "a collective has over " + with_commas(static_cast<std::uint64_t>(most_hashed_flows)) +
         " flows, so they are spread evenly over their paths, and not placed one by one";
}

std::optional<std::string> routing_warning(const Program& program, const FabricSpec& spec) {
  for (const ChannelId channel : program.outlines().ids()) {
    for (const Pattern& pattern : program.plan_of(channel).patterns) {
      if (has_too_many_flows(pattern, spec)) return spread_flows_warning();
    }
  }
  return std::nullopt;
}

Load route_pattern(const Program& program, PatternId id, const Router& router) {
  return std::move(PatternRouter(router).route(program.patterns()[id], id));
}

}  // namespace lightcone
