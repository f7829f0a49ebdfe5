#pragma once

#include <optional>

#include "campaign/campaign_spec.hpp"

namespace lightcone {

/// What job control works with, once the healthy step is known.
struct Rules {
  Seconds healthy_step;  // of the slowest site, without any wait between sites
  CheckpointPolicy checkpoint;
  RecoveryPolicy recovery;
  RepairPolicy repair;
  SyncPlan sync;
  std::uint32_t workers;
  Seconds restart;  // of one
  Seconds reroute;
  std::uint64_t seed;
  std::optional<double> target_steps;
  Seconds planned_duration;  // the given one, or what the target takes with no faults
  Seconds time_limit;
  Seconds series_interval;
  double time_scale = 1;  // from a simulated step to a real one, where the healthy step was measured

  /// The part of each step that is spent between sites.
  Seconds sync_per_step() const { return sync.inner_steps ? Seconds{} : sync.all_reduce; }
};

}  // namespace lightcone
