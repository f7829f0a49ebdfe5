#pragma once

#include <optional>
#include <string>
#include <vector>

#include "campaign/campaign_spec.hpp"
#include "campaign/hazards.hpp"
#include "fabric/costs.hpp"
#include "fabric/scripted_fault.hpp"
#include "reliability/failure_clocks.hpp"
#include "scenario/document.hpp"
#include "workload/job.hpp"

namespace lightcone {

/// One design point: a scenario with every key checked, and its fabric built. Whether the job fits the cluster is
/// left to the commands that run it.
struct Design {
  /// What circuit switches join into a torus, unless the scenario states a slice.
  enum class Slice : bool { of_job, whole_site };

  explicit Design(Document source, Slice slice = Slice::of_job);

  /// Refuses a scenario that has no job, or one that does not fit.
  Job place_job() const;

  /// With no job, software faults scale with the whole cluster.
  FailureClocks failure_clocks() const;
  Hazards hazards() const;

  Document document;
  Settings settings;
  std::string name;
  std::uint64_t seed;
  std::optional<JobSpec> job;
  CampaignSpec campaign;
  Fabric fabric;
  std::vector<ScriptedFault> faults;
  std::vector<ScriptedFault> trace;
  Costs costs;
};

}  // namespace lightcone
