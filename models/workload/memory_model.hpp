#pragma once

#include "workload/training_spec.hpp"

namespace lightcone {

struct MemoryUse {
  Bytes weights;  // with their gradients
  Bytes optimizer;
  Bytes activations;

  Bytes total() const { return weights + optimizer + activations; }
};

/// Of the fullest GPU, at its peak. `replicas` are those of one site.
MemoryUse peak_memory(const TrainingSpec& spec, std::uint32_t replicas);

}  // namespace lightcone
