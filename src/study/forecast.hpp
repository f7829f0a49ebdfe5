#pragma once

#include "study/plan.hpp"
#include "workload/job.hpp"

namespace lightcone {

/// What a study will cost. Times are of one core.
struct Forecast {
  std::size_t replicas = 0;       // of all points; with a precision, the limit
  std::size_t healthy_steps = 0;  // that all ranks share
  Seconds set_up{};               // those steps, which each shard repeats
  Seconds simulation{};           // the replicas
  Bytes rank_memory;              // with one thread,
  Bytes thread_memory;            // and what each further one adds
  Bytes output;                   // results.h5 and the parts
};

/// The collectives and sends of a step.
std::uint64_t operations_of(const Job& job);

/// From the sizes of the fabric and the job and the rates of faults, without simulating anything.
Forecast forecast(const Plan& plan);

/// The same, scaled to the time and memory that the first feasible point's healthy step and a few of its replicas take
/// on this core.
Forecast measured_forecast(const Plan& plan);

}  // namespace lightcone
