#pragma once

#include "campaign/exact_step.hpp"

namespace lightcone {

/// Corrects an estimate by the nearer of two simulated states: the healthy one, and a site's latest anchor. A state
/// whose estimate is far from both is simulated and becomes the anchor, as long as the ration lasts.
class AnchoredStep final : public StepModel {
 public:
  /// So many simulations, which become free evenly over a time.
  struct Ration {
    std::uint32_t steps;
    Seconds time;
  };

  /// `healthy` are the sites' step times.
  AnchoredStep(StepModel& estimate, ExactStep& exact, const std::vector<Seconds>& healthy, Ration ration);

  Seconds step_time(std::uint32_t site, const ClusterState& state, const SiteChanges& changes) override;

 private:
  struct Anchor {
    Seconds estimate;
    Seconds simulated;
    std::uint64_t hosts = 0;  // a hash of the moves, where routes are hashed
  };

  struct Anchors {
    Anchor healthy;
    Anchor latest;
  };

  StepModel& estimate_;
  ExactStep& exact_;
  Ration ration_;
  std::uint32_t spent_ = 0;
  std::vector<Anchors> sites_;
};

/// The ration that costs a replica under a second, for a step of this many events and transfers.
std::uint32_t affordable_steps(const Program& step, const EngineCounts& healthy);

}  // namespace lightcone
