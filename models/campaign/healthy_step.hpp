#pragma once

#include "campaign/estimate/step_estimate.hpp"
#include "campaign/site_group.hpp"

namespace lightcone {

/// A group's part of the job, and what its simulated healthy step shows. Its estimate refers to it, so it never moves.
struct HealthyStep {
  /// Collective. Only a campaign that is `estimated` needs more than the times.
  HealthyStep(const Team& team, const Fabric& fabric, Job placed, bool estimated);
  HealthyStep(const HealthyStep&) = delete;
  HealthyStep& operator=(const HealthyStep&) = delete;

  Job job;
  Seconds simulated{};  // of the slowest worker,
  Seconds time{};       // and that, or else what the user has measured
  std::vector<Seconds> by_worker;
  EngineCounts counts;
  std::optional<StepEstimate> estimate;  // each replica takes a copy
};

/// Only the time, of each group's job. Collective.
std::vector<Seconds> healthy_steps(const Team& team, std::span<const SiteGroup> groups, std::span<const Job> jobs);

}  // namespace lightcone
