#include "workload/compute_model.hpp"

namespace lightcone {

Seconds pass_time(const TrainingSpec& spec, const GpuModel& gpu, std::uint32_t stage, const Pass& pass) {
  const Transformer& model = spec.model;
  const double layers = spec.layers_of(stage, pass.chunk);
  const bool last = spec.pipeline().virtual_stage(stage, pass.chunk) + 1 == spec.pipeline().virtual_stages();
  double flops = (layers * model.layer_flops(spec.sequence_length)) + (last ? model.output_flops() : 0);
  if (!pass.forward) {
    flops *= 2;
    if (spec.recompute == Recompute::selective) flops += layers * model.attention_flops(spec.sequence_length);
    if (spec.recompute == Recompute::full) flops += layers * model.layer_flops(spec.sequence_length);
  }
  const double speed = gpu.peak_flops * spec.compute_efficiency.value_or(gpu.efficiency);
  return Seconds{flops * spec.micro_batch_tokens() / spec.tp / speed};
}

Seconds optimizer_time(const TrainingSpec& spec, const GpuModel& gpu, std::uint32_t stage, std::uint32_t replicas) {
  if (spec.compute_efficiency) return {};
  // It reads and writes three 32-bit states, reads a gradient and writes a weight.
  constexpr Bytes traffic = Bytes{24} + value_size * 2;
  return traffic * spec.parameters_of(stage) / (spec.shards_optimizer ? replicas : 1) / gpu.memory_rate;
}

double model_flops(const TrainingSpec& spec) {
  const double forward = (spec.model.layers * spec.model.layer_flops(spec.sequence_length)) + spec.model.output_flops();
  return 3 * forward * spec.global_batch * spec.sequence_length;
}

}  // namespace lightcone
