#pragma once

#include "campaign/cluster_state.hpp"

namespace lightcone {

/// Gives the step time of a fabric that changes.
class StepModel {
 public:
  virtual ~StepModel() = default;

  /// Of one crew, as if it were on no node that is down. Infinite if a transfer has no path. All crews of a site must
  /// be asked for in turn, with the same changes.
  virtual Seconds step_time(std::uint32_t crew, const ClusterState& state, const SiteChanges& changes) = 0;
};

}  // namespace lightcone
