#pragma once

#include <optional>

#include "workload/pipeline_schedule.hpp"
#include "workload/transformer.hpp"

namespace lightcone {

enum class Recompute : std::uint8_t { none, selective, full };

/// Weights, gradients and activations all have 16 bits.
inline constexpr Bytes value_size{2};

/// A transformer and how it is trained.
struct TrainingSpec {
  Transformer model;
  std::uint32_t sequence_length;
  std::uint32_t global_batch;
  std::uint32_t micro_batch;
  std::uint32_t tp;
  std::uint32_t pp;
  std::uint32_t dp;
  std::uint32_t virtual_stages;
  bool stages_outermost;  // so that the pipeline crosses pods, and not the replicas
  bool shards_optimizer;  // ZeRO-1
  bool sequence_parallel;
  Recompute recompute;
  std::optional<double> compute_efficiency;
  double jitter;
  bool check_memory;

  Pipeline pipeline() const { return {pp, pp > 1 ? virtual_stages : 1, global_batch / dp / micro_batch}; }
  double micro_batch_tokens() const { return 1.0 * micro_batch * sequence_length; }

  /// What passes between two layers, for one micro-batch.
  Bytes activation_size() const { return value_size * micro_batch_tokens() * model.hidden; }

  std::uint32_t layers_of(std::uint32_t stage, std::uint32_t chunk) const {
    return pipeline().layers_of(pipeline().virtual_stage(stage, chunk), model.layers);
  }

  /// On each GPU of a stage.
  double parameters_of(std::uint32_t stage) const;
};

/// Reads the keys of [job] that go with a model.
TrainingSpec read_training(const Settings& job);

}  // namespace lightcone
