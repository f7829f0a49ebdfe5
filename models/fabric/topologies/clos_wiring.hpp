#pragma once

#include <memory>

#include "fabric/topologies/clos_shape.hpp"

namespace lightcone {

/// Returns the parts of a Clos, which follow from its shape. Cables and switches are numbered by tier and block.
/// Regions are pods, or leaf groups where there are two tiers. A cable belongs to the region at its lower end.
std::shared_ptr<const NetworkWiring> wire_clos(const ClosShape& shape);

}  // namespace lightcone
