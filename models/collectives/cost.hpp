#pragma once

#include "collectives/plan.hpp"

namespace lightcone {

/// Returns the time of a plan in closed form, on a healthy fabric with no other traffic.
Seconds cost_of(const Call& call, const CollectivePlan& plan, Protocol protocol, Bytes size);

/// Returns the phase for stage `index` of a plan, with its pattern left unset. Its `bytes` are those of a transfer that
/// carries the whole buffer.
Phase phase_of(const Call& call, const CollectivePlan& plan, std::size_t index, Protocol protocol, Bytes size);

/// Returns true if each step of a stage pays the mean latency of its transfers, and not the longest.
inline bool is_pipelined(const Call& call, const Stage& stage) { return stage.lockstep && !call.transport().ideal; }

}  // namespace lightcone
