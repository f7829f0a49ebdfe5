#pragma once

#include <functional>

#include "campaign/step_model.hpp"

namespace lightcone {

/// Corrects a quick model by the nearer of two states for which a finer one was asked: the healthy state, and a crew's
/// latest anchor. A state that the network has put far from both becomes the anchor, as long as the ration lasts, and
/// so does every state while there is plenty.
class AnchoredStep final : public StepModel {
 public:
  /// Is asked after the quick model, and for the same state.
  using Finer = std::function<Seconds(std::uint32_t crew, const ClusterState& state)>;

  /// So many anchors, most of which become free evenly over a time.
  struct Ration {
    std::uint32_t anchors;
    Seconds time;
  };

  /// `healthy` are the crews' step times.
  AnchoredStep(StepModel& quick, Finer finer, const std::vector<Seconds>& healthy, Ration ration);

  Seconds step_time(std::uint32_t crew, const ClusterState& state, const SiteChanges& changes) override;

 private:
  struct Anchor {
    Seconds quick;
    Seconds fine;
  };
  struct Anchors {
    Anchor healthy;
    Anchor latest;
    Anchor shifted;  // a state that slow GPUs have led to, for which the finer model was not asked
    Seconds last_quick;
  };

  StepModel& quick_;
  Finer finer_;
  Ration ration_;
  std::uint32_t spent_ = 0;
  std::vector<Anchors> crews_;
};

}  // namespace lightcone
