#pragma once

#include <array>

#include "fabric/import/survey.hpp"
#include "fabric/topology.hpp"

namespace lightcone {

/// Switches further than this from the nodes all count as of the last level.
inline constexpr std::uint32_t most_levels = 8;

/// What the scenario says, for what a file leaves out.
struct SurveyDefaults {
  std::uint32_t nics_per_node;
  std::array<Rate, most_levels> rates;
  std::array<double, most_levels> oversubscription;
  std::array<std::uint32_t, most_levels> radix;
};

/// A survey in the terms of a topology.
struct SitePlan {
  Blueprint blueprint;
  TopologyFacts facts;
  std::vector<std::uint32_t> owners;  // of each port: itself, or the port whose cables it shares
};

/// For a survey whose nodes are chosen. Finds its tiers and regions, and refuses nodes that cannot reach each other.
SitePlan plan_site(Survey survey, const SurveyDefaults& defaults);

}  // namespace lightcone
