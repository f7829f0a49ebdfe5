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
Staffing staff_site(const Fabric& fabric, const Health& health, const Placement& placement, std::uint32_t site,
                    std::uint32_t job_nodes, Caution caution = Caution::usual);

}  // namespace lightcone
