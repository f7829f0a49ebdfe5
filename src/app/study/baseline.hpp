// Holds the healthy step that several points of a study share.
#pragma once

#include <memory>

#include "campaign/campaign.hpp"
#include "study/design_point.hpp"

namespace lightcone {

/// The placed job of a design and its simulated healthy step, which designs with the same fabric and job share.
class Baseline {
 public:
  /// All MPI ranks must call this. It refuses a campaign that cannot run before it simulates anything.
  /// With `measures_links`, each step keeps what is needed to explain it.
  Baseline(const Team& team, std::shared_ptr<const DesignPoint> design, bool measures_links = false);

  /// Returns a text that is equal for designs that can share a baseline. They have the same `StepInputs`, and their
  /// steps answer to faults in the same way.
  static std::string key_of(const DesignPoint& design);

  const std::deque<HealthyStep>& steps() const { return steps_; }
  /// Returns the time of each of those steps.
  std::vector<Seconds> step_times() const;
  const CheckpointTraffic& checkpoint_traffic() const { return checkpoint_traffic_; }

 private:
  std::shared_ptr<const DesignPoint> design_;
  std::deque<HealthyStep> steps_;
  CheckpointTraffic checkpoint_traffic_{design_->groups, steps_};
};

}  // namespace lightcone
