#include "workload/training_spec.hpp"

#include "fabric/cluster.hpp"

namespace lightcone {

double TrainingSpec::parameters_of(std::uint32_t stage) const {
  double parameters = ((stage == 0 ? 1 : 0) + (stage + 1 == pp ? 1 : 0)) * model.embedding_parameters();
  for (std::uint32_t chunk = 0; chunk < pipeline().chunks; ++chunk) {
    parameters += layers_of(stage, chunk) * model.layer_parameters();
  }
  return parameters / tp;
}

TrainingSpec read_training(const Settings& job) {
  TrainingSpec spec{};
  spec.model = read_transformer(job.need("model"));
  spec.sequence_length = job.need("sequence_length").count(1, 100'000'000);
  spec.global_batch = job.need("global_batch").count(1, 100'000'000);
  spec.micro_batch = job.get("micro_batch", 1).count(1, 1'000'000);
  spec.tp = job.get("tp", 1).count(1, most_gpus);
  spec.pp = job.get("pp", 1).count(1, 10'000);
  spec.dp = job.get("dp", 1).count(1, most_gpus);
  spec.virtual_stages = job.get("virtual_stages", 1).count(1, 1000);
  spec.stages_outermost = job.get("across_pods", "dp").choice<bool>({"dp", "pp"});
  const Value zero_stage = job.get("zero_stage", 1);
  if (zero_stage.count(0, 3) > 1) zero_stage.refuse("not built yet; use 0 or 1");
  spec.shards_optimizer = zero_stage.count(0, 1) == 1;
  spec.sequence_parallel = job.get("sequence_parallel", true).boolean();
  spec.recompute = job.get("recompute", "none").choice<Recompute>({"none", "selective", "full"});
  if (const auto efficiency = job.find("compute_efficiency")) spec.compute_efficiency = efficiency->number(0.001, 1);
  spec.jitter = job.get("jitter", 0.0).number(0, 1);
  spec.check_memory = job.get("check_memory", true).boolean();
  job.get("precision", "bf16").choice({"bf16", "fp16"}, {"fp32", "fp8"});
  job.get("framework", "megatron-core").choice({"megatron-core"}, {"megatron-lm", "fsdp"});
  for (const char* key : {"cp", "ep", "expert_tp"}) job.unbuilt(key, 1);
  for (const char* key : {"nodes", "step_time"}) {
    if (const auto value = job.find(key)) value->refuse("belongs to a measured job, which has no model; remove one");
  }
  job.finish();
  return spec;
}

}  // namespace lightcone
