#pragma once

#include "fabric/placement.hpp"
#include "reliability/unfit_nodes.hpp"

namespace lightcone {

struct Staffing {
  std::vector<Placement::Move> moves;
  bool complete = true;  // no work is left on a node that is down
};

/// The moves with which a site's job would restart. Its homes are the site's first `job_nodes`, and the others' hosts
/// are spares. Work goes back to its usual host if that is fit again. Work on a node that is down, or cut off from the
/// fabric, goes to the first spare that is fit and free. Circuit switches do all this with whole cubes.
Staffing staff_site(const Fabric& fabric, const Placement& placement, std::uint32_t site, std::uint32_t job_nodes,
                    const Ailments& unfit);

/// The same for a job whose work may be on any node, as `staff_homes` leaves it. Only its `own` homes move.
Staffing staff_site_freely(const Fabric& fabric, const Placement& placement, IdRange<NodeId> own,
                           std::uint32_t job_nodes, const Ailments& unfit);

/// Moves the work of some homes of one site off unfit nodes, while all other work stays where it is. It takes any node
/// that is fit and has no work, the nearest first. Circuit switches move no single nodes.
Staffing staff_homes(const Fabric& fabric, const Placement& placement, std::span<const NodeId> homes,
                     std::uint32_t job_nodes, const Ailments& unfit);

}  // namespace lightcone
