#pragma once

#include "workload/job_trace.hpp"

namespace lightcone {

/// Each worker runs `copies` of a trace on consecutive GPUs. Its compute times are taken to be all FLOPs, of which
/// the GPUs keep the share `clock`.
Program traced_step(const JobTrace& trace, std::uint32_t copies, Algorithm algorithm, const Fabric& fabric,
                    double clock);

}  // namespace lightcone
