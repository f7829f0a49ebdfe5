#pragma once

#include <cstdint>
#include <vector>

namespace lightcone {

/// One micro-batch going through one of a stage's chunks of layers.
struct Pass {
  bool forward;
  std::uint32_t chunk;
  std::uint32_t micro_batch;
};

/// A pipeline whose stages each hold `chunks` virtual stages: chunk c of stage s is virtual stage c × stages + s.
struct Pipeline {
  std::uint32_t stages;
  std::uint32_t chunks;
  std::uint32_t micro_batches;

  std::uint32_t virtual_stages() const { return stages * chunks; }
  std::uint32_t virtual_stage(std::uint32_t stage, std::uint32_t chunk) const { return (chunk * stages) + stage; }

  /// Layers are spread evenly. The last virtual stage, which has the output layer, and then the first get the fewer.
  std::uint32_t layers_of(std::uint32_t virtual_stage, std::uint32_t layers) const;

  /// A stage's passes in order: 1F1B, or with several chunks interleaved 1F1B (Narayanan et al., SC 2021).
  std::vector<Pass> passes_of(std::uint32_t stage) const;
};

}  // namespace lightcone
