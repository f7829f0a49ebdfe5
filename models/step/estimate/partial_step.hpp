// Simulates a partial step: a few pipelines and the collectives between all pipelines, as flows that share their links.
// Unlike the estimate's first guess (see step_estimate.hpp), it finds which operations overlap now, and does not assume
// those of the healthy step.

#pragma once

#include "step/estimate/reduced_problem.hpp"

namespace lightcone {

/// What a partial step simulates: all collectives of some site shards that share a fabric, and some pipelines of each.
struct SelectedPipelines {
  std::vector<std::uint32_t> site_shards;
  std::vector<PipelineId> pipelines;
  /// These representatives stand for the other pipelines. There are none if all pipelines are selected.
  std::vector<PipelineId> representatives;
  /// Each actor's compute takes this many times as long as in the healthy step.
  const IdVector<ActorId, double>& slowness;
  /// In the healthy step, the representatives arrived at each collective this many seconds before the last pipeline.
  const std::vector<double>& leads;
};

/// Returns the length of each site shard's step when only the selected operations run, and share their links by max-min
/// fairness.
///
/// The representatives stand for the pipelines that are not selected. In that role they keep their healthy durations,
/// and their leads are added to their arrivals at collectives. Each of their operations also starts the matching
/// background flow, which loads the links, but which nothing waits for.
std::vector<Seconds> simulate_partial_step(const StepGraph& graph, const SelectedPipelines& selection,
                                           ReducedProblem& problem);

}  // namespace lightcone
