#pragma once

#include "network/program.hpp"
#include "workload/rank_grid.hpp"

namespace lightcone {

/// One training step in every site, with an actor for each cell. Gradients are reduced within each site.
Program training_step(const TrainingSpec& spec, const RankGrid& grid, const Fabric& fabric);

}  // namespace lightcone
