#pragma once

#include <span>

#include "fabric/scripted_fault.hpp"
#include "network/flow_options.hpp"
#include "network/outcome.hpp"

namespace lightcone {

/// Runs a program on the fabric, with each region as one process of the engine. Collective.
/// Throws a SimulationError, on every rank, if it can never finish.
Outcome simulate_flows(const Team& team, const Program& program, const Fabric& fabric, const Placement& placement,
                       std::span<const ScriptedFault> faults, const FlowOptions& options = {});

}  // namespace lightcone
