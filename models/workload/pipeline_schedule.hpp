#pragma once

#include <cstdint>
#include <vector>

#include "workload/accounts.hpp"

namespace lightcone {

/// One micro-batch going through one of a stage's chunks of layers. Unless the schedule has passes for the weights'
/// gradients, the backward pass makes those too.
struct Pass {
  Activity activity;
  std::uint32_t chunk;
  std::uint32_t micro_batch;
};

enum class PipelineOrder : std::uint8_t {
  one_forward_one_backward,  // with several chunks, interleaved (Narayanan et al., SC 2021)
  gpipe,                     // all forward passes, and then all backward
  zero_bubble,               // ZB-H1 (Qi et al., ICLR 2024): stage s puts its weights' gradients off by s passes
};

/// A pipeline whose stages each hold `chunks` virtual stages: chunk c of stage s is virtual stage c × stages + s.
struct Pipeline {
  std::uint32_t stages;
  std::uint32_t chunks;
  std::uint32_t micro_batches;
  PipelineOrder order = PipelineOrder::one_forward_one_backward;

  std::uint32_t virtual_stages() const { return stages * chunks; }
  std::uint32_t virtual_stage(std::uint32_t stage, std::uint32_t chunk) const { return (chunk * stages) + stage; }

  /// Layers are spread evenly. The last virtual stage, which has the output layer, and then the first get the fewer.
  std::uint32_t layers_before(std::uint32_t virtual_stage, std::uint32_t layers) const;
  std::uint32_t layers_of(std::uint32_t virtual_stage, std::uint32_t layers) const {
    return layers_before(virtual_stage + 1, layers) - layers_before(virtual_stage, layers);
  }

  /// The activity that ends a micro-batch's work on a chunk.
  Activity last_activity() const { return order == PipelineOrder::zero_bubble ? weight_gradients : backward_pass; }

  std::vector<Pass> passes_of(std::uint32_t stage) const;
};

}  // namespace lightcone
