#pragma once

#include <span>

#include "fabric/scripted_fault.hpp"
#include "network/outcome.hpp"

namespace lightcone {

struct FlowOptions {
  /// The feedback delay is at most this share of the shortest phase that crosses regions. Up to a half keeps
  /// uncontended times exact; the smaller it is, the better short phases feel contention.
  double delay_share = 0.125;
  bool keep_uses = false;
};

/// Runs a program on the fabric, with each region as one process of the engine. Collective.
/// Throws a SimulationError, on every rank, if it can never finish.
Outcome simulate_flows(const Team& team, const Program& program, const Fabric& fabric, const Placement& placement,
                       std::span<const ScriptedFault> faults, const FlowOptions& options = {});

}  // namespace lightcone
