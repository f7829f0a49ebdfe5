#pragma once

#include <optional>

#include "campaign/campaign_spec.hpp"
#include "campaign/hazards.hpp"
#include "scale_across/sync_plan.hpp"

namespace lightcone {

/// What one worker goes by, once the healthy step is known.
struct Rules {
  Seconds healthy_step;  // without any wait between sites
  CheckpointPolicy checkpoint;
  RecoveryPolicy recovery;
  SyncMethod sync;
  Seconds restart;
  std::optional<double> target_steps;
};

/// The GPUs of one site that belong to one worker.
struct Crew {
  std::uint32_t group;
  std::uint32_t number;  // among that group's
  std::uint32_t site;    // among all
  double gpus;
  Seconds healthy_step;
};

/// A crew under DiLoCo, and otherwise all of them.
struct WorkerPlan {
  Rules rules;
  std::vector<Crew> crews;
  double batch_share;  // of each step's tokens
};

/// How a replica begins and ends.
struct Timetable {
  std::optional<double> target_steps;
  Seconds planned_duration;  // the given one, or what the target takes with no faults
  Seconds time_limit;
  Seconds series_interval;
};

/// A group's part in a campaign.
struct Stake {
  const SiteGroup& group;
  const Job& job;
  Seconds healthy_step;
};

/// The checkpoint policy of some crews, with an optimal interval left at zero.
CheckpointPolicy plan_checkpoints(const CampaignSpec& spec, std::span<const Stake> stakes, std::span<const Crew> crews);
std::vector<Crew> crews_of(std::span<const Stake> stakes);
std::vector<WorkerPlan> plan_workers(const CampaignSpec& spec, std::span<const Stake> stakes, const Hazards& hazards,
                                     const SyncPlan& sync);
/// For the slowest worker. Refuses a campaign of too many events.
Timetable plan_time(const CampaignSpec& spec, const Rules& slowest, const SyncPlan& sync);

/// Of all sites' parts of a job that has a model.
double tokens_per_step(std::span<const Stake> stakes);

inline constexpr double most_events = 1e8;
inline constexpr double most_bins = 1e6;

}  // namespace lightcone
