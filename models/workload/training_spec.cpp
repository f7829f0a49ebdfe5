#include "workload/training_spec.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fabric/cluster.hpp"

namespace lightcone {
namespace {

void read_layout(const Settings& job, TrainingSpec& spec) {
  spec.tp = job.get("tp", 1).count(1, most_gpus);
  spec.cp = job.get("cp", 1).count(1, most_gpus);
  spec.pp = job.get("pp", 1).count(1, 10'000);
  spec.dp = job.get("dp", 1).count(1, most_gpus);
  spec.ep = job.get("ep", 1).count(1, most_gpus);
  spec.expert_tp = job.get("expert_tp", 1).count(1, most_gpus);
  spec.virtual_stages = job.get("virtual_stages", 1).count(1, 1000);
  spec.order = job.get("schedule", "1f1b").choice<PipelineOrder>({"1f1b", "gpipe", "zero-bubble"});
  spec.stages_outermost = job.get("across_pods", "dp").choice<bool>({"dp", "pp"});
  spec.sequence_parallel = job.get("sequence_parallel", true).boolean();
  spec.algorithm = read_algorithm(job.get("algorithm", "auto"));
}

void read_sharding(const Settings& job, TrainingSpec& spec) {
  spec.zero_stage = job.get("zero_stage", 1).count(0, 3);
  if (const auto group = job.find("zero_group")) spec.zero_group = group->count(1, most_gpus);
  if (const auto size = job.find("bucket_size")) spec.bucket_size = size->bytes(Zero::refused);
  spec.wide_gradients = job.get("fp32_gradients", false).boolean();
}

HotExperts read_hot_experts(const Settings& job, const std::optional<Experts>& experts) {
  const std::optional<Value> count = job.find("hot_experts");
  const std::optional<Value> load = job.find("hot_expert_load");
  if (!experts || (!count && !load)) return {};
  const HotExperts hot{job.get("hot_experts", 1).count(0, experts->count - 1),
                       job.get("hot_expert_load", 2.0).number(1, 1e6)};
  // A token visits an expert at most once, and the hot ones cannot have more than all visits.
  const double most = 1.0 * experts->count / std::max(hot.count, experts->top_k);
  if (hot.count > 0 && hot.load > most) {
    job.need("hot_expert_load")
        .refuse(fmt::format("can be at most {:g}, with {} hot experts of {} and top_k = {}", most, hot.count,
                            experts->count, experts->top_k));
  }
  return hot;
}

}  // namespace

Stragglers::Law read_stragglers(const Settings& job) {
  Stragglers::Law law{job.get("jitter", 0.0).number(0, 1), job.get("gpu_spread", 0.0).number(0, 1)};
  if (const std::optional<Value> table = job.find("throttle")) {
    const Settings throttle = table->table();
    law.throttle_share = throttle.need("share").number(0, 1);
    law.throttle_speed = throttle.need("speed").number(0.01, 1);
    const Value episode = throttle.get("episode", "1 s");
    law.throttle_episode = episode.time();
    if (law.throttle_episode < std::chrono::milliseconds(10)) episode.refuse("must be at least 10 ms");
    throttle.finish();
  }
  return law;
}

std::uint64_t TrainingSpec::gpus() const {
  const double gpus = 1.0 * tp * cp * pp * dp;
  return static_cast<std::uint64_t>(std::min(gpus, 1.0 * most_gpus * most_gpus));
}

Slab TrainingSpec::slab_of(std::uint32_t stage, std::uint32_t chunk) const {
  const Pipeline whole = pipeline();
  const std::uint32_t place = whole.virtual_stage(stage, chunk);
  return model.slab(whole.layers_before(place, model.layers), whole.layers_of(place, model.layers), place == 0,
                    place + 1 == whole.virtual_stages());
}

Weights TrainingSpec::weights_of(const Slab& slab) const {
  const int ends = (slab.has_embedding ? 1 : 0) + (slab.has_output ? 1 : 0);
  const double embeddings = (model.tied ? std::min(ends, 1) : ends) * model.embedding_parameters();
  const double common = slab.sum([&](LayerKind kind) { return model.common_parameters(kind); });
  const double experts = model.experts ? slab.sparse_layers * model.experts->count : 0;
  return {(common + embeddings) / tp, experts * model.expert_parameters() / ep / expert_tp};
}

Weights TrainingSpec::weights_of(std::uint32_t stage) const {
  Weights weights;
  for (std::uint32_t chunk = 0; chunk < pipeline().chunks; ++chunk)
    weights = weights + weights_of(slab_of(stage, chunk));
  return weights;
}

Skew TrainingSpec::expert_skew() const {
  if (hot_experts.count == 0 || hot_experts.load == 1 || ep == 1) return {};
  const std::uint64_t experts = model.experts->count;
  const double cold =
      (model.experts->count - (hot_experts.count * hot_experts.load)) / (model.experts->count - hot_experts.count);
  Skew skew{std::vector(ep, cold)};
  for (std::uint64_t hot = 0; hot < hot_experts.count; ++hot) {
    skew.loads[hot * experts / hot_experts.count / (experts / ep)] +=
        (hot_experts.load - cold) * ep / model.experts->count;
  }
  return skew;
}

double TrainingSpec::hottest_load() const {
  const Skew skew = expert_skew();
  return skew.loads.empty() ? 1 : std::ranges::max(skew.loads);
}

TrainingSpec read_training(const Settings& job, const Transformer& model) {
  TrainingSpec spec{};
  spec.model = model;
  spec.framework = read_framework(job.get("framework", "megatron-core"));
  spec.precision = job.get("precision", "bf16").choice<Precision>({"bf16", "fp16", "fp8", "fp32"});
  spec.sequence_length = job.need("sequence_length").count(1, 100'000'000);
  spec.global_batch = job.need("global_batch").count(1, 100'000'000);
  spec.micro_batch = job.get("micro_batch", 1).count(1, 1'000'000);
  read_layout(job, spec);
  read_sharding(job, spec);
  spec.recompute = job.get("recompute", "none").choice<Recompute>({"none", "selective", "full"});
  spec.hot_experts = read_hot_experts(job, spec.model.experts);
  if (const auto efficiency = job.find("compute_efficiency")) spec.compute_efficiency = efficiency->number(0.001, 1);
  if (const auto time = job.find("step_time")) spec.measured_step = time->time();
  spec.stragglers = read_stragglers(job);
  spec.check_memory = job.get("check_memory", true).boolean();
  if (const auto nodes = job.find("nodes")) nodes->refuse("belongs to a measured job, which has no model; remove one");
  job.finish();
  return spec;
}

}  // namespace lightcone
