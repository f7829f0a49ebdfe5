#pragma once

#include <optional>
#include <string>
#include <vector>

#include "campaign/campaign_spec.hpp"
#include "fabric/scripted_fault.hpp"
#include "scenario/document.hpp"
#include "workload/job.hpp"

namespace lightcone {

/// One design point: a scenario with every key checked, and its fabric built. Whether the job fits the cluster is
/// left to the commands that run it.
struct Design {
  explicit Design(Document source);

  /// Refuses a scenario that has no job, or one that does not fit.
  Job place_job() const;

  Document document;
  Settings settings;
  std::string name;
  std::uint64_t seed;
  std::uint32_t replicas;
  std::optional<JobSpec> job;
  CampaignSpec campaign;
  Fabric fabric;
  std::vector<ScriptedFault> faults;
};

inline constexpr std::uint32_t most_replicas = 10'000'000;

}  // namespace lightcone
