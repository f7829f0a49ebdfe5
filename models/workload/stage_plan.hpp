#pragma once

#include "network/program.hpp"
#include "workload/exchanges.hpp"

namespace lightcone {

/// A cell's channels: its own, the one that joins all cells of its stage in a site, and those to its neighbours.
enum Slot : std::uint8_t { cell_slot, data_slot, forward_out, forward_in, backward_out, backward_in, slots };

/// What every cell of one stage does in a step, wherever it is placed.
struct StagePlan {
  Script script;
  std::vector<Exchanges> cell_operations;
  std::vector<Exchanges> data_operations;
};

StagePlan plan_stage(const TrainingSpec& spec, const RankGrid& grid, const GpuModel& gpu, std::uint32_t stage);

}  // namespace lightcone
