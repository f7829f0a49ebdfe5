// Places a job with a model, a trace or a measured step on a cluster, and sums up the times of its step.
#include "workload/job.hpp"

#include <fmt/format.h>

#include <numeric>

#include "workload/compute_model.hpp"
#include "workload/expected_error.hpp"
#include "workload/job_limits.hpp"
#include "workload/measured_step.hpp"
#include "workload/traced_step.hpp"
#include "workload/training_step.hpp"

namespace lightcone {
namespace {

using CopiesAndNodes = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

/// Notes that a model copy runs on the nodes of these GPUs.
void add_nodes(std::uint32_t copy, IdRange<GpuId> gpus, const Cluster& cluster, CopiesAndNodes& pairs) {
  const NodeId last = cluster.node_of(gpus[gpus.count - 1]);
  for (NodeId node = cluster.node_of(gpus.first); node <= last; node = node + 1) pairs.emplace_back(copy, node.index);
}

/// The pipelines over which ZeRO shards the optimizer's state hold one copy of it.
ModelCopies model_copies_of(const TrainingSpec& spec, const RankGrid& grid, const Cluster& cluster,
                            std::uint32_t nodes) {
  const std::uint32_t sharing = std::min(
      grid.pipelines(), std::lcm(grid.size(Axis::shards) * spec.tp, grid.rank_group_gpus()) / grid.rank_group_gpus());
  CopiesAndNodes pairs;
  for (std::uint32_t pipeline = 0; pipeline < grid.pipelines(); ++pipeline) {
    for (std::uint32_t stage = 0; stage < spec.pp; ++stage)
      add_nodes(pipeline, grid.rank_group(0, pipeline, stage), cluster, pairs);
  }
  return {grid.pipelines(), sharing, nodes, std::move(pairs)};
}

/// Each pipeline has a run of a worker's GPUs.
ModelCopies runs_of(std::uint32_t gpus, std::uint32_t each, std::uint32_t sharing, const Cluster& cluster) {
  CopiesAndNodes pairs;
  for (std::uint32_t copy = 0; copy < gpus / each; ++copy) add_nodes(copy, {{copy * each}, each}, cluster, pairs);
  return {gpus / each, sharing, ceil_div(gpus, cluster.gpus_per_node), std::move(pairs)};
}

/// A measured job's `dp` model copies each have a run of its GPUs. If it states a `zero_stage`, a `zero_group` of them
/// share one state.
ModelCopies model_copies_of(const Settings& job, const Cluster& cluster, std::uint32_t nodes) {
  const std::optional<Value> dp = job.find("dp");
  const std::uint32_t gpus = nodes * cluster.gpus_per_node;
  const std::uint32_t count = dp ? dp->count(1, most_gpus) / cluster.workers() : 1;
  if (!dp || count == 0 || count * cluster.workers() != dp->count(1, most_gpus) || gpus % count != 0) return {};
  const std::optional<Value> stage = job.find("zero_stage");
  if (!stage || stage->count(0, 3) == 0) return runs_of(gpus, gpus / count, 1, cluster);
  const std::optional<Value> group = job.find("zero_group");
  const std::uint32_t sharing = group ? group->count(1, most_gpus) : count;
  return count % sharing == 0 ? runs_of(gpus, gpus / count, sharing, cluster) : ModelCopies{};
}

/// Refuses a precision that the GPU lacks, and a job that overfills its memory.
ModelFacts facts_of(const TrainingSpec& spec, const RankGrid& grid, const Fabric& fabric, const Settings& job,
                    double clock) {
  const GpuModel& gpu = fabric.cluster().gpu;
  check_precision(spec, gpu, job);
  const MemoryUse memory = peak_memory(spec, grid);
  if (spec.check_memory && memory.total() > gpu.memory) {
    job.need("model").refuse(explain_shortage(memory, spec, gpu.memory));
  }
  return {.parameters = spec.model.parameters(),
          .layers = spec.model.layers,
          .gradients = spec.gradient_size() * spec.model.trained_parameters(),
          .state = (spec.value_size() + spec.optimizer_size()) * spec.model.trained_parameters(),
          .tokens_per_step = 1.0 * spec.global_batch * spec.sequence_length,
          .flops_per_step = model_flops(spec),
          .peak_flops = peak_flops(gpu, spec.precision),
          .memory = memory,
          .measured_step = spec.measured_step ? std::optional(*spec.measured_step / clock) : std::nullopt,
          .expected_error = assess_error(spec, fabric, job)};
}

Job place(const TrainingSpec& spec, const Settings& settings, const NodeChoice& choice, const Fabric& fabric,
          std::uint64_t seed, double clock) {
  const Cluster& cluster = fabric.cluster();
  const RankGrid grid(spec, cluster, settings);
  check_size(spec, grid, cluster.workers(), settings);
  const ModelFacts facts = facts_of(spec, grid, fabric, settings, clock);
  const auto gpus = static_cast<std::uint32_t>(spec.gpus());
  const std::uint32_t nodes = ceil_div(gpus / cluster.sites, cluster.gpus_per_node);
  Placement placement = choice.place(fabric, nodes, seed, group_gpus_of(spec, grid));
  Job job{training_step(spec, grid, fabric_as_met(fabric, placement, nodes), clock),
          nodes,
          gpus,
          facts,
          std::move(placement),
          model_copies_of(spec, grid, cluster, nodes / cluster.workers_per_site),
          cluster.workers()};
  job.step.set_stragglers(Stragglers(spec.stragglers, seed));
  return job;
}

Job place(const MeasuredSpec& spec, const Settings& settings, const NodeChoice& choice, const Fabric& fabric,
          std::uint64_t seed, double clock) {
  const Cluster& cluster = fabric.cluster();
  const std::uint32_t nodes = spec.nodes.value_or(cluster.nodes_per_site);
  if (nodes > cluster.nodes_per_site) {
    settings.need("nodes").refuse(fmt::format("a site has only {} nodes", with_commas(cluster.nodes_per_site)));
  }
  if (nodes % cluster.workers_per_site != 0) {
    settings.refuse(
        fmt::format("its {} nodes in a site must divide among cluster.workers = {}", nodes, cluster.workers_per_site));
  }
  return {measured_step(spec.step_time / clock, nodes, fabric),
          nodes,
          nodes * cluster.sites * cluster.gpus_per_node,
          {},
          choice.place(fabric, nodes, seed, {}),
          model_copies_of(settings, cluster, nodes / cluster.workers_per_site),
          cluster.workers()};
}

/// Data-parallel ranks that gather weights from each other keep only a shard of the state.
bool is_sharded(const JobTrace::Stream& stream) {
  return stream.kind == JobTrace::Stream::Kind::across_copies &&
         std::ranges::count(stream.calls, Collective::all_gather, &JobTrace::Call::collective) > 0;
}

/// Elastic recovery drops a whole copy of the trace, unless each of the trace's ranks is a model copy by itself.
ModelCopies model_copies_of(const JobTrace& trace, std::uint32_t gpus, const Cluster& cluster) {
  const std::uint32_t each =
      trace.model_copies == trace.ranks() && trace.rank_groups.size() == trace.ranks() ? 1 : trace.ranks();
  return runs_of(gpus, each, std::ranges::any_of(trace.streams, is_sharded) ? gpus / each : 1, cluster);
}

Job place(const TracedSpec& spec, const Settings& settings, const NodeChoice& choice, const Fabric& fabric,
          std::uint64_t seed, double clock) {
  constexpr double most_instructions = 1e9;
  const Cluster& cluster = fabric.cluster();
  const JobTrace& trace = *spec.trace;
  const std::uint32_t copies = spec.copies(settings, cluster);
  const std::uint64_t gpus = std::uint64_t{copies} * trace.ranks();
  const std::uint64_t nodes = (gpus + cluster.gpus_per_node - 1) / cluster.gpus_per_node * cluster.workers_per_site;
  const Value blamed = settings.need(spec.dp ? "dp" : "trace");
  if (nodes > fabric.usable_nodes()) {
    blamed.refuse(fmt::format("needs {} GPUs in a site, on {} nodes, but it has only {} nodes",
                              with_commas(gpus * cluster.workers_per_site), with_commas(nodes),
                              with_commas(fabric.usable_nodes())));
  }
  double instructions = 0;
  for (const JobTrace::RankGroup& rank_group : trace.rank_groups)
    instructions += 1.0 * size32(rank_group.script) * copies * cluster.workers();
  if (instructions == 0) settings.need("trace").refuse("has nothing that takes time");
  if (instructions > most_instructions)
    blamed.refuse(
        fmt::format("makes {:.3g} operations a step, and the limit is {:g}", instructions, most_instructions));
  Job job{traced_step(trace, copies, spec.algorithm, fabric, clock),
          static_cast<std::uint32_t>(nodes),
          static_cast<std::uint32_t>(gpus * cluster.workers()),
          {},
          choice.place(fabric, nodes, seed, {.tensor = trace.rank_groups[0].count}),
          model_copies_of(trace, gpus, cluster),
          cluster.workers(),
          true};
  job.step.set_stragglers(Stragglers(spec.stragglers, seed));
  return job;
}

}  // namespace

Job place_job(const JobSpec& spec, const Fabric& fabric, std::uint64_t seed, double clock) {
  return std::visit([&](const auto& kind) { return place(kind, spec.settings, spec.nodes, fabric, seed, clock); },
                    spec.kind);
}

std::vector<Seconds> worker_step_times(const Job& job, const Outcome& outcome) {
  std::vector<Seconds> times(job.workers);
  for (const ActorId actor : job.step.actors().ids()) {
    Seconds& time = times[job.worker_of(actor)];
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
