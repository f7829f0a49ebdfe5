#pragma once

#include "fabric/cluster.hpp"
#include "workload/training_spec.hpp"

namespace lightcone {

/// What one GPU of a stage takes for one pass. All FLOPs run at one share of the GPU's peak.
Seconds pass_time(const TrainingSpec& spec, const GpuModel& gpu, std::uint32_t stage, const Pass& pass);

/// Adam on the GPU's share of the parameters, which is bound by memory. `replicas` are those of one site.
Seconds optimizer_time(const TrainingSpec& spec, const GpuModel& gpu, std::uint32_t stage, std::uint32_t replicas);

/// The FLOPs of a step that count towards MFU: without recomputation.
double model_flops(const TrainingSpec& spec);

}  // namespace lightcone
