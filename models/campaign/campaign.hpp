// A campaign is one training run, followed from start to finish through its faults. A replica is one simulation of it,
// with random draws of its own. This file is the way in: build a `Campaign` for a design, then call `run_replica`.
//
// A replica does not simulate each step. It jumps from event to event (replica.cpp), and between two events the job
// advances in closed form at its current step time. Each event passes through three folders:
//
//   faults/      decides what breaks and when, how a fault develops, and when it is repaired. None of that depends
//                on what the job is doing.
//   control/     decides what the job does about it: stall, slow down, or roll back and restart on spares. It also
//                takes checkpoints, runs the syncs between sites, and asks models/step for the new step time.
//   accounting/  books every second of GPU time as kept work or as a kind of loss, blames losses on causes of faults,
//                and makes the `ReplicaResult`.

#pragma once

#include <deque>

#include "campaign/accounting/replica_result.hpp"
#include "campaign/accounting/timetable.hpp"
#include "campaign/control/checkpoint_traffic.hpp"
#include "step/healthy_step.hpp"

namespace lightcone {

/// Refuses a campaign that these sites cannot run, as far as that shows without simulating a step.
void check_campaign(const CampaignSpec& spec, std::span<const SiteGroup> groups, std::span<const Job> jobs);

/// Everything that the replicas of one design share. It never changes, so threads may run replicas at the same time.
class Campaign {
 public:
  /// The campaign must have passed `check_campaign`. `steps` and `step_times` have an entry for each site group. A
  /// group's simulated step times are scaled so that its healthy step takes its entry of `step_times`.
  Campaign(const CampaignSpec& spec, std::span<const SiteGroup> groups, const std::deque<HealthyStep>& steps,
           std::span<const Seconds> step_times, const CheckpointTraffic& checkpoint_traffic);

  const CampaignSpec& spec() const { return spec_; }
  const Hazards& hazards() const { return hazards_; }
  /// Returns the same campaign, with the same checkpoint interval, under other faults.
  Campaign with(Hazards hazards) const {
    Campaign other = *this;
    other.hazards_ = std::move(hazards);
    return other;
  }

  /// Returns the configuration of the worker whose healthy step is longest.
  const WorkerConfig& slowest_worker() const;
  const Timetable& timetable() const { return timetable_; }
  const SyncPlan& sync() const { return sync_; }
  std::span<const PlacedJob> placed_jobs() const { return placed_jobs_; }
  /// Returns the engine's work in simulating the healthy steps of all groups.
  EngineCounts healthy_counts() const;
  const std::vector<std::string>& cause_names() const { return hazards_.cause_names(); }

  /// Returns true if this replica audits the estimate of the step or keeps an event log, as the first few do.
  bool has_details(std::uint32_t replica) const {
    return replica < spec_.audited_replicas || replica < spec_.event_replicas;
  }
  /// Simulates one replica. All MPI ranks of `team` must call this, and its root gets the result. Without `details` it
  /// makes no audit and keeps no event log, which changes none of its other results.
  std::optional<ReplicaResult> run_replica(const Team& team, std::uint32_t replica, bool details = true) const;

 private:
  class Replica;

  const CampaignSpec& spec_;
  const std::deque<HealthyStep>& steps_;
  std::vector<PlacedJob> placed_jobs_;
  SiteFabrics site_fabrics_;
  SyncPlan sync_;
  Hazards hazards_;
  std::vector<WorkerPlan> workers_;
  Timetable timetable_;
};

}  // namespace lightcone
