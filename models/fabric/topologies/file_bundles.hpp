#pragma once

#include <vector>

#include "fabric/blueprint.hpp"

namespace lightcone {

/// Returns the link bundle of each cable of a fabric from a file. A bundle is a switch's uplinks of one tier. Where
/// traffic spreads evenly over the uplinks of several switches, as over those of a pod's spines, they are one bundle.
std::vector<IdRange<CableId>> find_bundles(const Blueprint& blueprint);

}  // namespace lightcone
