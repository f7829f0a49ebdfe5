#pragma once

#include <array>

#include "fabric/blueprint.hpp"
#include "fabric/import/survey.hpp"
#include "fabric/topology.hpp"

namespace lightcone {

/// A fabric from a file has at most this many levels. Switches that are further from the nodes share the last one.
inline constexpr std::uint32_t most_levels = 8;

/// The scenario's values, which fill in what a fabric file leaves out.
struct SurveyDefaults {
  std::uint32_t nics_per_node;
  std::array<Rate, most_levels> rates;
  std::array<double, most_levels> oversubscription;
  std::array<std::uint32_t, most_levels> radix;
};

/// A survey, turned into the parts and facts that a topology needs.
struct SitePlan {
  Blueprint blueprint;
  TopologyFacts facts;
  /// Gives, for each port, the port whose cables it uses. That is itself, unless it has none.
  std::vector<std::uint32_t> owners;
};

/// Finds the tiers and regions of a survey, after `choose_nodes` has run on it. Refuses nodes that cannot reach each
/// other.
SitePlan plan_site(Survey survey, const SurveyDefaults& defaults);

}  // namespace lightcone
