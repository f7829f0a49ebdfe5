#pragma once

#include <array>

#include "workload/rank_grid.hpp"

namespace lightcone {

struct MemoryUse {
  Bytes weights;
  Bytes gradients;
  Bytes optimizer;
  Bytes activations;
  Bytes buffers;  // the layers of sharded weights and gradients that are whole at the moment

  Bytes total() const { return weights + gradients + optimizer + activations + buffers; }

  std::array<std::pair<std::string_view, Bytes>, 5> parts() const {
    return {{{"weights", weights},
             {"gradients", gradients},
             {"optimizer", optimizer},
             {"activations", activations},
             {"buffers", buffers}}};
  }
};

/// Of the fullest GPU, at its peak.
MemoryUse peak_memory(const TrainingSpec& spec, const RankGrid& grid);

/// What takes the room on a GPU that has too little, and what would help.
std::string explain_shortage(const MemoryUse& use, const TrainingSpec& spec, Bytes capacity);

}  // namespace lightcone
