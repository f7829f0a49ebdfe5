#pragma once

#include "workload/rank_grid.hpp"

namespace lightcone {

/// What a pass does for data parallelism. It runs as equal parts, one for each bucket of its chunk.
struct BucketedPass {
  Pass pass;
  std::uint32_t parts = 1;
  bool gathers = false;  // each part needs its weights gathered first,
  bool reduces = false;  // or hands its gradients on afterwards,
  bool last = false;     // for the last time in the step
};

/// A stage's passes in order.
///
/// Sharded weights are gathered for a chunk's first pass, and under ZeRO-3 for every pass. Gradients are reduced after
/// its last pass, and from ZeRO-2 on after every pass; with virtual stages, after every run of passes on the chunk.
/// Where the framework overlaps neither, they are left to the optimizer, unless memory forbids that.
std::vector<BucketedPass> bucketed_passes(const TrainingSpec& spec, const RankGrid& grid, std::uint32_t stage);

/// True if passes see to the gradients and weights, so that nothing is left for the end of the step.
inline bool uses_buckets(const TrainingSpec& spec) { return spec.framework.overlaps_gradients || spec.zero_stage >= 2; }

}  // namespace lightcone
