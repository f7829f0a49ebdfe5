#pragma once

#include "campaign/cluster_state.hpp"

namespace lightcone {

/// Gives the step time of a fabric that changes.
class StepModel {
 public:
  virtual ~StepModel() = default;

  /// Of one site, in which the job is on no node that is down. Infinite if a transfer has no path.
  virtual Seconds step_time(std::uint32_t site, const ClusterState& state, const SiteChanges& changes) = 0;
};

}  // namespace lightcone
