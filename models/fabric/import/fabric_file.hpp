#pragma once

#include <memory>

#include "fabric/import/survey.hpp"
#include "fabric/per_tier.hpp"
#include "fabric/topology.hpp"

namespace lightcone {

/// Reads the file of a fabric with `topology = "file"`, and makes what it says of the nodes the defaults of [cluster].
std::optional<Survey> survey_fabric(const Settings& scenario);

/// For a survey that has cables.
std::shared_ptr<const Topology> surveyed_topology(const Survey& survey, const Settings& fabric, const PerTier& rates,
                                                  std::uint32_t nics_per_node);

}  // namespace lightcone
