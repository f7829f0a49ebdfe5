#include "study/design.hpp"

#include "reliability/fault_trace.hpp"
#include "study/study_spec.hpp"

#include <limits>

namespace lightcone {
namespace {

/// Checks the top level first, so that a misspelt table is named as such and not as missing.
Settings top_level(const Document& document) {
  const Settings settings = document.settings();
  for (const char* key :
       {"base", "name", "seed", "cluster", "fabric", "media", "job", "campaign", "checkpoint", "recovery", "failures",
        "fault", "scale_across", "study", "output", "costs", "repair", "thermal"}) {
    settings.find(key);
  }
  settings.finish();
  if (const auto base = settings.find("base")) base->refuse("must be written in the file");
  read_study(settings);
  return settings;
}

std::optional<JobSpec> read_job_if_any(const Settings& job) {
  return job.keys().empty() ? std::nullopt : std::optional(read_job(job));
}

FabricSpec fabric_for(const Settings& settings, std::uint64_t seed, const std::optional<JobSpec>& job) {
  const Cluster cluster = read_cluster(settings.table("cluster"));
  return read_fabric(settings, cluster, seed, job ? std::optional(job->gpus_per_site(cluster)) : std::nullopt);
}

}  // namespace

Design::Design(Document source, Slice slice)
    : document(std::move(source)),
      settings(top_level(document)),
      name(settings.get("name", "unnamed").text()),
      seed(settings.get("seed", 1).integer(0, std::numeric_limits<std::int64_t>::max())),
      job(read_job_if_any(settings.table("job"))),
      campaign(read_campaign(settings)),
      fabric(fabric_for(settings, seed, slice == Slice::of_job ? job : std::nullopt)),
      faults(read_scripted_faults(settings, fabric)),
      trace(read_fault_trace(settings.table("failures"), fabric)),
      costs(read_costs(settings.table("costs"), fabric.cluster())) {}

FailureClocks Design::failure_clocks() const {
  const std::uint64_t gpus = job ? job->gpus_per_site(fabric.cluster()) : most_gpus;
  return {fabric,
          campaign.causes,
          campaign.climate,
          static_cast<std::uint32_t>(std::min<std::uint64_t>(gpus, fabric.cluster().gpus_per_site())),
          campaign.horizon(),
          seed};
}

Hazards Design::hazards() const {
  std::vector<ScriptedFault> scripted = faults;
  scripted.insert(scripted.end(), trace.begin(), trace.end());
  return {failure_clocks(), std::move(scripted)};
}

Job Design::place_job() const {
  if (!job) settings.table("job").refuse("needs a model, or a measured step_time");
  return lightcone::place_job(*job, fabric, seed);
}

}  // namespace lightcone
