#pragma once

#include "campaign/campaign_spec.hpp"
#include "fabric/power_cap.hpp"
#include "reliability/failure_clocks.hpp"
#include "workload/job.hpp"

namespace lightcone {

/// Sites that are alike, and so have one Fabric and one Job: all of a scenario's, or one each if any differ. Within a
/// group, sites, workers and parts are numbered from 0.
struct SiteGroup {
  /// What circuit switches join into a torus, unless the scenario states a slice.
  enum class Slice : bool { of_job, whole_site };

  /// `scenario` is written for these sites alone.
  SiteGroup(const Settings& scenario, const CampaignSpec& campaign, std::uint32_t first, std::uint64_t common_seed,
            Slice slice);

  /// Refuses a scenario that has no job, or one that does not fit.
  Job place_job() const;
  /// With no job, software faults scale with the whole cluster.
  FailureClocks failure_clocks(const CampaignSpec& campaign) const;
  /// The share of their FLOP rate that the power cap leaves the job's GPUs.
  double clock() const { return power_cap.clock(fabric, costs, job_gpus()); }
  /// In each site.
  std::uint32_t job_gpus() const;

  Settings settings;
  std::uint32_t first_site;
  std::uint64_t seed;
  std::optional<JobSpec> job;
  PowerCap power_cap;
  Fabric fabric;
  Costs costs;
  std::vector<ScriptedFault> faults;
  std::vector<ScriptedFault> trace;
};

}  // namespace lightcone
