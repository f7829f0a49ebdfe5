#include "workload/job.hpp"

#include <fmt/core.h>

#include "workload/compute_model.hpp"
#include "workload/measured_step.hpp"
#include "workload/training_step.hpp"

namespace lightcone {
namespace {

constexpr std::uint64_t most_passes = 100'000'000;

void check_layout(const TrainingSpec& spec, const Settings& job, const Cluster& cluster) {
  if (spec.dp % cluster.sites != 0) job.need("dp").refuse(fmt::format("must divide among {} sites", cluster.sites));
  const std::uint64_t gpus = std::uint64_t{spec.tp} * spec.pp * spec.dp;
  if (gpus > cluster.gpus()) {
    job.need("dp").refuse(fmt::format("tp × pp × dp = {} × {} × {} needs {} GPUs, but the cluster has {}", spec.tp,
                                      spec.pp, spec.dp, with_commas(gpus), with_commas(cluster.gpus())));
  }
  if (spec.global_batch % (std::uint64_t{spec.dp} * spec.micro_batch) != 0) {
    job.need("global_batch")
        .refuse(fmt::format("must be a multiple of dp × micro_batch = {} × {}", spec.dp, spec.micro_batch));
  }
  if (spec.model.heads % spec.tp != 0) {
    job.need("tp").refuse(fmt::format("must divide the model's {} heads", spec.model.heads));
  }
  const Pipeline pipeline = spec.pipeline();
  const std::uint64_t passes = 2ULL * std::max(pipeline.micro_batches, spec.pp) * pipeline.virtual_stages() * spec.dp;
  if (passes > most_passes) {
    job.need("global_batch")
        .refuse(
            fmt::format("makes {} forward and backward passes a step, and the limit is {}; use a larger micro_batch",
                        with_commas(passes), with_commas(most_passes)));
  }
}

Job place(const TrainingSpec& spec, const Settings& settings, const NodeChoice& choice, const Fabric& fabric,
          std::uint64_t seed) {
  const Cluster& cluster = fabric.cluster();
  check_layout(spec, settings, cluster);
  const MemoryUse memory = peak_memory(spec, spec.dp / cluster.sites);
  if (spec.check_memory && memory.total() > cluster.gpu.memory) {
    settings.need("model").refuse(fmt::format(
        "needs {} of memory on a GPU that has {}: {} for weights and gradients, {} for the optimizer and {} for "
        "activations; raise tp or pp, use recompute, or set check_memory = false",
        to_text(memory.total()), to_text(cluster.gpu.memory), to_text(memory.weights), to_text(memory.optimizer),
        to_text(memory.activations)));
  }
  const std::uint32_t gpus = spec.tp * spec.pp * spec.dp;
  const std::uint32_t nodes = ceil_div(gpus / cluster.sites, cluster.gpus_per_node);
  Job job{
      training_step(spec, fabric), nodes, gpus,
      ModelFacts{spec.model.parameters(), 1.0 * spec.global_batch * spec.sequence_length, model_flops(spec), memory},
      choice.place(fabric, nodes, seed)};
  job.step.set_stragglers(Stragglers({.jitter = spec.jitter}, seed));
  return job;
}

Job place(const MeasuredSpec& spec, const Settings& settings, const NodeChoice& choice, const Fabric& fabric,
          std::uint64_t seed) {
  const Cluster& cluster = fabric.cluster();
  const std::uint32_t nodes = spec.nodes.value_or(cluster.nodes_per_site);
  if (nodes > cluster.nodes_per_site) {
    settings.need("nodes").refuse(fmt::format("a site has only {} nodes", with_commas(cluster.nodes_per_site)));
  }
  return {measured_step(spec.step_time, nodes, fabric),
          nodes,
          nodes * cluster.sites * cluster.gpus_per_node,
          {},
          choice.place(fabric, nodes, seed)};
}

}  // namespace

JobSpec read_job(const Settings& job) {
  for (const char* key : {"trace", "trace_format"}) job.unbuilt(key);
  const NodeChoice choice(job);
  const std::optional<Value> step_time = job.find("step_time");
  const std::optional<Value> nodes = job.find("nodes");
  if (job.find("model") || !(step_time || nodes)) return {job, choice, read_training(job)};
  MeasuredSpec spec{job.need("step_time").time(), {}};
  if (spec.step_time < std::chrono::microseconds(1)) step_time->refuse("must be at least 1 us");
  if (nodes) spec.nodes = nodes->count(1, most_gpus);
  // These describe a model's training, which the measured time already holds.
  for (const char* key : {"sequence_length", "global_batch", "micro_batch", "tp", "pp", "dp", "cp", "ep", "expert_tp",
                          "virtual_stages", "zero_stage", "sequence_parallel", "recompute", "precision", "framework",
                          "compute_efficiency", "jitter", "check_memory", "across_pods"}) {
    job.find(key);
  }
  job.finish();
  return {job, choice, spec};
}

std::uint64_t JobSpec::gpus_per_site(const Cluster& cluster) const {
  if (const auto* spec = std::get_if<TrainingSpec>(&kind))
    return std::uint64_t{spec->tp} * spec->pp * spec->dp / cluster.sites;
  return std::uint64_t{std::get<MeasuredSpec>(kind).nodes.value_or(cluster.nodes_per_site)} * cluster.gpus_per_node;
}

Job place_job(const JobSpec& spec, const Fabric& fabric, std::uint64_t seed) {
  return std::visit([&](const auto& kind) { return place(kind, spec.settings, spec.nodes, fabric, seed); }, spec.kind);
}

std::vector<Seconds> site_step_times(const Job& job, const Cluster& cluster, const Outcome& outcome) {
  std::vector<Seconds> times(cluster.sites);
  for (const ActorId actor : job.step.actors().ids()) {
    Seconds& time = times[cluster.site_of(job.step.actors()[actor].gpus.first)];
    time = std::max(time, outcome.finishes[actor]);
  }
  return times;
}

std::vector<Seconds> step_breakdown(const Outcome& outcome) {
  std::vector<Seconds> parts = outcome.accounts;
  parts.resize(step_account_names.size());
  for (const Seconds finish : outcome.finishes)
    parts[bubble_account] += (outcome.duration - finish) / outcome.finishes.size();
  return parts;
}

}  // namespace lightcone
