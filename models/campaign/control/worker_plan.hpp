// Divides a job into workers before any replica runs, and fixes each worker's step, checkpoints and target.
#pragma once

#include <optional>

#include "campaign/campaign_spec.hpp"
#include "campaign/faults/hazards.hpp"
#include "scale_across/sync_plan.hpp"
#include "workload/scheduler/allocation.hpp"

namespace lightcone {

class CheckpointTraffic;

/// The constants by which one worker trains and recovers.
struct WorkerConfig {
  /// This is the step time with no faults and no time for syncs. Each replica puts in its own figure, which includes
  /// the wait for the stragglers of other site shards.
  Seconds healthy_step;
  CheckpointPolicy checkpoint;
  RecoveryPolicy recovery;
  const SyncMethod* sync;
  Seconds restart;
  std::optional<double> target_steps;
  /// If the job is split into workers, each takes a checkpoint at every multiple of this many steps, so that all pause
  /// in the same round.
  std::optional<double> checkpoint_steps;
};

/// A site shard is one worker's GPUs in one site.
struct SiteShard {
  std::uint32_t group;
  /// Its number among the site shards of its group of sites.
  std::uint32_t number;
  /// The number of its site among all sites.
  std::uint32_t site;
  double gpus;
  Seconds healthy_step;
  /// Without a power cap, its healthy step would take this share of its time.
  double uncapped_share = 1;
};

/// A worker has one site shard if the sync method splits the job, and otherwise all of them.
struct WorkerPlan {
  WorkerConfig config;
  std::vector<SiteShard> site_shards;
  /// Its share of each step's tokens.
  double batch_share;
  /// Random faults restart it at least this many times a second. Each replica puts in the figure of its own hazards.
  double stop_rate = 0;
};

/// The part of the job that runs on one group of alike sites.
struct PlacedJob {
  const SiteGroup& group;
  const Job& job;
  Seconds healthy_step;

  Allocation allocation() const { return {group.fabric.cluster(), job}; }
};

/// Returns the checkpoint policy of site shards that save their state together, without regard to the network. An
/// optimal interval is left at zero.
CheckpointPolicy plan_checkpoints(const CampaignSpec& spec, std::span<const PlacedJob> placed_jobs,
                                  std::span<const SiteShard> site_shards);
std::vector<SiteShard> site_shards_of(std::span<const PlacedJob> placed_jobs);
/// Returns the time over which faults are counted: the run's duration, or what its target takes if nothing goes wrong.
Seconds horizon_of(const CampaignSpec& spec, std::span<const PlacedJob> placed_jobs, const SyncPlan& sync);
std::vector<WorkerPlan> plan_workers(const CampaignSpec& spec, std::span<const PlacedJob> placed_jobs,
                                     const Hazards& hazards, const SyncPlan& sync, const CheckpointTraffic& traffic);

/// Returns the rate of the random faults that are sure to restart a worker: crashes of its software, and unless it is
/// elastic, of its GPUs and nodes. Sites that are still being delivered count as having none.
double least_stop_rate(const WorkerPlan& worker, std::span<const PlacedJob> placed_jobs, const Hazards& hazards);

/// Returns the tokens of one step over all sites. The job must have a model.
double tokens_per_step(std::span<const PlacedJob> placed_jobs);

}  // namespace lightcone
