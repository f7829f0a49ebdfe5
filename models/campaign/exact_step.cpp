#include "campaign/exact_step.hpp"

#include <limits>

#include "lightcone/error.hpp"
#include "network/flow_model.hpp"

namespace lightcone {
namespace {

constexpr Seconds infinite{std::numeric_limits<double>::infinity()};

}  // namespace

Seconds ExactStep::step_time(std::uint32_t site, const ClusterState& state, const SiteChanges& /*changes*/) {
  return step_time(site, state.state_of(site));
}

Seconds ExactStep::step_time(std::uint32_t site, const SiteState& state) {
  const auto [entry, is_new] = known_.try_emplace({site, state});
  if (is_new) {
    std::vector request{site};
    team_.broadcast(request);
    entry->second = simulate(site, state);
  }
  return entry->second;
}

void ExactStep::serve() const {
  std::vector<std::uint32_t> request;
  for (team_.broadcast(request); !request.empty(); team_.broadcast(request)) simulate(request.front(), {});
}

Seconds ExactStep::simulate(std::uint32_t site, SiteState state) const {
  team_.broadcast(state.impairments);
  team_.broadcast(state.moves);
  std::vector<ScriptedFault> faults;
  faults.reserve(state.impairments.size());
  for (const Impairment& impairment : state.impairments) faults.push_back({impairment, {}, infinite});
  Placement placement = job_.placement;
  for (const Placement::Move& move : state.moves) placement.move(move);
  try {
    const Outcome outcome = simulate_flows(team_, job_.step, fabric_, placement, faults);
    return site_step_times(job_, fabric_.cluster(), outcome)[site];
  } catch (const SimulationError&) {
    return infinite;
  }
}

}  // namespace lightcone
