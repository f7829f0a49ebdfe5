#pragma once

#include "lightcone/team.hpp"
#include "network/flow_options.hpp"
#include "packets/network_task.hpp"

namespace lightcone {

/// The flow model beside a time that packets took.
struct EfficiencyFit {
  Seconds before;     // with the scenario's transport
  double efficiency;  // of the transport, which brings it closest
  Seconds after;
  double link_share;  // by how much of itself `after` would grow if links were half as fast
};

/// Throws a SimulationError if the efficiency has no bearing on the program's time. Collective.
EfficiencyFit fit_efficiency(const Team& team, const NetworkTask& task, const FlowOptions& options, Seconds wanted);

}  // namespace lightcone
