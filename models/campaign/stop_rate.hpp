#pragma once

#include "campaign/hazards.hpp"
#include "campaign/recovery_policy.hpp"
#include "workload/job.hpp"

namespace lightcone {

/// How often a second one crew rolls back, on average over a `horizon`, with its work on its usual hosts. It
/// counts random and recorded faults, and takes a network fault to be fatal if it cuts a NIC off for longer than the
/// transport's timeout.
double stops_per_second(const Fabric& fabric, const Job& job, const Hazards::OfGroup& hazards,
                        const RecoveryPolicy& recovery, Seconds horizon);

}  // namespace lightcone
