#pragma once

#include <optional>
#include <span>
#include <vector>

#include "network/flow_model.hpp"
#include "workload/job.hpp"

namespace lightcone {

/// One step of a job under its scripted faults, which can be run again to see what a change would do.
/// All that runs it is collective.
class StepTrial {
 public:
  /// Runs the step, and if there are faults the healthy step too.
  StepTrial(const Team& team, const Job& job, const Fabric& fabric, std::span<const ScriptedFault> faults);

  const Job& job() const { return job_; }
  const Fabric& fabric() const { return fabric_; }

  /// The user's seconds in a simulated one: the job's measured step over the simulated healthy one, or else 1.
  /// All other times here are simulated.
  double scale() const { return scale_; }

  const std::vector<ScriptedFault>& faults() const { return faults_; }
  const Outcome& outcome() const { return outcome_; }
  Seconds healthy_time() const { return healthy_time_; }

  Outcome run(std::span<const ScriptedFault> faults, const FlowOptions& options = {}) const {
    return simulate_flows(team_, job_.step, fabric_, job_.placement, faults, options);
  }

 private:
  const Team& team_;
  const Job& job_;
  const Fabric& fabric_;
  double scale_ = 1;
  std::vector<ScriptedFault> faults_;
  Outcome outcome_;
  Seconds healthy_time_{};
};

}  // namespace lightcone
