// The parts of a torus, which follow from its shape. A cable belongs to the region of the GPU at its lower end.

#pragma once

#include <memory>

#include "fabric/topologies/torus_geometry.hpp"
#include "fabric/wiring.hpp"

namespace lightcone {

/// Each GPU has a cable up each axis that has more than one GPU. Cables are numbered axis by axis, so that those of
/// neighbouring GPUs, which mostly carry the same traffic, are consecutive.
std::shared_ptr<const NetworkWiring> wire_torus(const torus::Point& sizes);

/// The copper cables of all cubes come first, and then their fibres. Both are numbered by cube and line.
std::shared_ptr<const NetworkWiring> wire_cubes(std::uint32_t gpus);

}  // namespace lightcone
