// Chooses the algorithm and the protocol of a collective.

#pragma once

#include <span>
#include <vector>

#include "collectives/plan.hpp"

namespace lightcone {

/// A plan with its protocol, and its cost for one size of buffer.
struct CostedPlan {
  Choice choice;
  CollectivePlan plan;
  /// This is the time, in closed form, on a healthy fabric with no other traffic.
  Seconds cost;
};

/// Returns the plan of `wanted`, or what `auto` chooses if that is wanted or `wanted` cannot run the collective. NCCL's
/// estimate chooses wherever it has an option, and otherwise the cheapest plan and protocol win.
CostedPlan chosen_plan(const Call& call, Algorithm wanted, Bytes size);

/// Returns the cost of that plan for each of several sizes.
std::vector<Seconds> chosen_costs(const Call& call, Algorithm wanted, std::span<const Bytes> sizes);

}  // namespace lightcone
