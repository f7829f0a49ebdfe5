// Lays a job onto the axes of a torus, so that each kind of traffic runs along short, straight lines.
#pragma once

#include <cstdint>

#include "fabric/fabric.hpp"

namespace lightcone {

/// Returns the order in which a job takes each site's nodes of a torus without circuit switches. It is empty if the
/// job's rank groups cannot tile the torus.
///
/// Each rank group gets a compact box, and each run of `stages` rank groups a **brick** of such boxes, through which
/// the pipeline snakes. All bricks are alike, so the ranks that share weights lie on a regular grid. In a large torus
/// that the job nearly fills, the bricks that are left over lie all through it, so that every node has spares nearby.
IdVector<NodeId, NodeId> lay_onto_torus(const Fabric& fabric, std::uint32_t job_nodes, std::uint32_t rank_group_gpus,
                                        std::uint32_t stages);

}  // namespace lightcone
