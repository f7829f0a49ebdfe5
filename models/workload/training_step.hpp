#pragma once

#include "network/program.hpp"
#include "workload/accounts.hpp"
#include "workload/training_spec.hpp"

namespace lightcone {

/// One training step in every site, with an actor for each tensor-parallel group.
///
/// By default a site's first GPUs are filled by tensor rank, then stage, then replica. That keeps a pipeline within a
/// region, and lets the long data-parallel rings cross. Gradients are reduced within each site, after the last backward
/// pass.
Program training_step(const TrainingSpec& spec, const Fabric& fabric);

}  // namespace lightcone
