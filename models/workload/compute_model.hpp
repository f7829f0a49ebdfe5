#pragma once

#include "workload/kernels.hpp"

namespace lightcone {

/// What one GPU computes in a pass.
struct PassTime {
  Seconds attention;  // scores, softmax and weighted values
  Seconds rest;
};

/// Adds up the kernels of a transformer's layers. The GPU with the hottest experts sets the pace.
class ComputeModel {
 public:
  ComputeModel(const TrainingSpec& spec, const GpuModel& gpu);

  PassTime pass(const Slab& slab, Activity activity) const;

  /// Adam on the `shard` of a GPU's parameters, and clearing the gradients that it `holds`.
  Seconds optimizer(double shard, double holds) const;

  /// A collective that runs beside compute takes memory bandwidth from it.
  Seconds interference(Bytes buffer) const { return kernels_.stream(buffer * 2, 0); }

 private:
  Work projections(const Projections& all, double tokens, double cut_in, double count = 1) const;
  Work activation(double values) const;
  Work layer(LayerKind kind) const;
  Work routed_experts() const;
  Work output_layer() const;

  const TrainingSpec& spec_;
  Kernels kernels_;
};

/// The FLOPs of a step that count towards MFU: without recomputation.
double model_flops(const TrainingSpec& spec);

}  // namespace lightcone
