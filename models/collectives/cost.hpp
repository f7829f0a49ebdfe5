#pragma once

#include "collectives/plan.hpp"

namespace lightcone {

/// A plan for one size, under one protocol.
struct Quote {
  Choice choice;
  Plan plan;
  Seconds cost;  // with a healthy fabric to itself, in closed form
};

/// The cheapest protocol of `wanted`. For `auto`, or an algorithm with no form for the call, the cheapest of all.
Quote cheapest(const Call& call, Algorithm wanted, Bytes size);

/// One of a plan's stages, but for its pattern. `bytes` is for a transfer whose share of the buffer is 1.
Phase phase_of(const Call& call, const Plan& plan, std::size_t index, Protocol protocol, Bytes size);

/// True if a step pays the mean latency of the stage's transfers.
inline bool is_pipelined(const Call& call, const Stage& stage) { return stage.lockstep && !call.transport().ideal; }

}  // namespace lightcone
