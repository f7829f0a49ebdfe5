#include "workload/memory_model.hpp"

#include <algorithm>

namespace lightcone {
namespace {

/// Follows Korthikanti et al. (arXiv 2205.05198), with an attention kernel that keeps no scores.
Bytes peak_activations(const TrainingSpec& spec, std::uint32_t stage) {
  const Bytes boundary = spec.activation_size() / (spec.sequence_parallel ? spec.tp : 1);
  const double inner_width = spec.model.attention_width() + spec.model.ffn_width();
  const Bytes whole_layer = boundary * 5 + value_size * spec.micro_batch_tokens() * inner_width / spec.tp;
  std::int64_t held = 0;
  std::int64_t most = 0;
  for (const Pass& pass : spec.pipeline().passes_of(stage)) {
    held += std::int64_t{pass.forward ? 1 : -1} * spec.layers_of(stage, pass.chunk);
    most = std::max(most, held);
  }
  const auto layers = static_cast<double>(most);
  const Bytes logits{stage + 1 == spec.pp ? 4 * spec.micro_batch_tokens() * spec.model.vocab / spec.tp : 0};
  return logits + (spec.recompute == Recompute::full ? boundary * layers + whole_layer : whole_layer * layers);
}

}  // namespace

MemoryUse peak_memory(const TrainingSpec& spec, std::uint32_t replicas) {
  constexpr Bytes adam_state{12};
  MemoryUse fullest;
  for (std::uint32_t stage = 0; stage < spec.pp; ++stage) {
    const double parameters = spec.parameters_of(stage);
    const MemoryUse use{value_size * 2 * parameters, adam_state * parameters / (spec.shards_optimizer ? replicas : 1),
                        peak_activations(spec, stage)};
    if (use.total() > fullest.total()) fullest = use;
  }
  return fullest;
}

}  // namespace lightcone
