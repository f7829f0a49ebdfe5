#include "workload/job_spec.hpp"

#include <fmt/format.h>

#include "lightcone/text.hpp"
#include "workload/import/job_files.hpp"
#include "workload/job_trace.hpp"

namespace lightcone {
namespace {

/// They describe a model's training, which a measured time or a trace already holds.
void accept_training_keys(const Settings& job) {
  for (const std::string_view key :
       words_of("sequence_length global_batch micro_batch tp pp dp cp ep expert_tp virtual_stages zero_stage "
                "sequence_parallel recompute precision framework compute_efficiency jitter check_memory across_pods "
                "schedule algorithm zero_group bucket_size fp32_gradients hot_experts hot_expert_load gpu_spread "
                "throttle")) {
    job.find(key);
  }
  job.finish();
}

}  // namespace

JobSpec read_job(const Settings& job) {
  for (const char* key : {"trace_format", "trace_digest", "trace_ranks", "dp_groups", "model_digest"}) job.find(key);
  const NodeChoice choice(job);
  if (job.find("trace")) {
    TracedSpec spec = read_traced(job);
    accept_training_keys(job);
    return {job, choice, std::move(spec)};
  }
  const std::optional<Value> step_time = job.find("step_time");
  const std::optional<Value> nodes = job.find("nodes");
  if (step_time && step_time->time() < std::chrono::microseconds(1)) step_time->refuse("must be at least 1 us");
  if (job.find("model") || !(step_time || nodes)) return {job, choice, read_training(job, read_model(job))};

  MeasuredSpec spec{job.need("step_time").time(), {}};
  if (nodes) spec.nodes = nodes->count(1, most_gpus);
  accept_training_keys(job);
  return {job, choice, spec};
}

std::uint32_t TracedSpec::copies(const Settings& job, const Cluster& cluster) const {
  if (!dp) return trace->recorded_copies;
  const std::uint32_t least = trace->replicas * cluster.workers();
  if (*dp != least && !trace->why_not_wider.empty())
    job.need("dp").refuse("the trace cannot be widened: " + trace->why_not_wider);
  if (*dp % least != 0) {
    job.need("dp").refuse(
        fmt::format("must be a multiple of {}, since each site or worker runs whole copies of {} "
                    "traced replicas",
                    least, trace->replicas));
  }
  return *dp / least;
}

std::uint64_t JobSpec::gpus_per_site(const Cluster& cluster) const {
  if (const auto* spec = std::get_if<TrainingSpec>(&kind)) return spec->gpus() / cluster.sites;
  if (const auto* spec = std::get_if<TracedSpec>(&kind))
    return std::uint64_t{spec->copies(settings, cluster)} * spec->trace->ranks() * cluster.workers_per_site;
  return std::uint64_t{std::get<MeasuredSpec>(kind).nodes.value_or(cluster.nodes_per_site)} * cluster.gpus_per_node;
}

}  // namespace lightcone
