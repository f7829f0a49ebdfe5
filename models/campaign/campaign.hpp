#pragma once

#include <optional>
#include <string>
#include <vector>

#include "campaign/estimate/step_estimate.hpp"
#include "campaign/hazards.hpp"
#include "campaign/replica_result.hpp"
#include "campaign/rules.hpp"
#include "workload/job.hpp"

namespace lightcone {

/// Refuses a campaign that this job and fabric cannot run, as far as that shows without simulating a step.
void check_campaign(const CampaignSpec& spec, const Fabric& fabric, const Job& job, const Hazards& hazards);

SyncPlan plan_sync(const CampaignSpec& spec, const Fabric& fabric, const Job& job);

/// What all replicas of one design share. It never changes, so threads may run replicas at once.
class Campaign {
 public:
  /// Simulates the healthy step of a campaign that has passed `check_campaign`. Collective. All step times are scaled
  /// to a `kept_step`, which is the healthy one of replicas that these are to join.
  Campaign(const Team& team, const CampaignSpec& spec, const Fabric& fabric, const Job& job, Hazards hazards,
           std::uint64_t seed, std::optional<Seconds> kept_step = std::nullopt);

  /// The healthy step as simulated, or as the user has measured it.
  Seconds own_step() const { return own_step_; }
  const Rules& rules() const { return rules_; }
  const EngineCounts& healthy_counts() const { return healthy_counts_; }

  const std::vector<std::string>& cause_names() const { return hazards_.cause_names(); }

  /// Collective over `team`, whose root gets the result.
  std::optional<ReplicaResult> run_replica(const Team& team, std::uint32_t replica) const;

 private:
  class Replica;

  const CampaignSpec& spec_;
  const Fabric& fabric_;
  const Job& job_;
  Hazards hazards_;
  Seconds own_step_{};
  Rules rules_{};
  EngineCounts healthy_counts_;
  std::vector<Seconds> healthy_steps_;  // by site
  std::uint32_t rehearsals_ = 0;
  std::uint32_t full_steps_ = 0;
  std::optional<StepEstimate> estimate_;  // in the healthy state; each replica takes a copy
};

}  // namespace lightcone
