#pragma once

#include "network/program.hpp"
#include "workload/rank_grid.hpp"

namespace lightcone {

/// One training step of every worker, with an actor for each cell. Gradients are reduced within each worker.
/// The GPUs keep the share `clock` of their FLOP rate.
Program training_step(const TrainingSpec& spec, const RankGrid& grid, const Fabric& fabric, double clock);

}  // namespace lightcone
