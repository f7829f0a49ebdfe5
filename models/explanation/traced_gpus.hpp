#pragma once

#include <string>
#include <vector>

#include "workload/job.hpp"

namespace lightcone {

/// A GPU of the cluster, and whose work it does.
struct TracedGpu {
  GpuId gpu;
  ActorId actor;
};

/// From text such as "0,8-15". Throws an InputError that gives the cause alone.
std::vector<TracedGpu> choose_gpus(const std::string& list, const Job& job, const Cluster& cluster);

/// The first GPU to run each script, which is one for each stage of the pipeline; at most 64.
std::vector<TracedGpu> typical_gpus(const Job& job);

}  // namespace lightcone
