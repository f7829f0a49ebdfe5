#include "study/design.hpp"

#include <limits>

namespace lightcone {
namespace {

/// Checks the top level first, so that a misspelt table is named as such and not as missing.
Settings top_level(const Document& document) {
  const Settings settings = document.settings();
  for (const char* key : {"base", "name", "seed", "cluster", "fabric", "media", "job", "campaign", "checkpoint",
                          "recovery", "failures", "fault", "scale_across", "study", "output"}) {
    settings.find(key);
  }
  settings.finish();
  if (const auto base = settings.find("base")) base->refuse("must be written in the file");
  return settings;
}

std::uint32_t read_replicas(const Settings& study) {
  const std::uint32_t replicas = study.get("replicas", 1).count(1, most_replicas);
  for (const char* key : {"precision", "sweep"}) study.unbuilt(key);
  study.finish();
  return replicas;
}

std::optional<JobSpec> read_job_if_any(const Settings& job) {
  return job.keys().empty() ? std::nullopt : std::optional(read_job(job));
}

}  // namespace

Design::Design(Document source)
    : document(std::move(source)),
      settings(top_level(document)),
      name(settings.get("name", "unnamed").text()),
      seed(settings.get("seed", 1).integer(0, std::numeric_limits<std::int64_t>::max())),
      replicas(read_replicas(settings.table("study"))),
      job(read_job_if_any(settings.table("job"))),
      campaign(read_campaign(settings)),
      fabric(read_fabric(settings, seed)),
      faults(read_scripted_faults(settings, fabric)) {}

Job Design::place_job() const {
  if (!job) settings.table("job").refuse("needs a model, or a measured step_time");
  return lightcone::place_job(*job, fabric, seed);
}

}  // namespace lightcone
