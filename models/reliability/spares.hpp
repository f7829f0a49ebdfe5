#pragma once

#include "fabric/placement.hpp"

namespace lightcone {

struct Staffing {
  std::vector<Placement::Move> moves;
  bool complete = true;  // no work is left on a node that is down
};

/// The moves with which a site's job would restart. Its homes are the site's first `job_nodes`, and the rest are
/// spares. Work goes back to a home that is fit again. Work on a node that is down, or cut off from the fabric, goes
/// to the first spare that is fit and free.
Staffing staff_site(const Fabric& fabric, const Health& health, const Placement& placement, std::uint32_t site,
                    std::uint32_t job_nodes);

}  // namespace lightcone
