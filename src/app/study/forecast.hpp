// Forecasts the run time, memory and disk space that a study needs, for `lightcone check`.
#pragma once

#include "study/plan.hpp"

namespace lightcone {

/// What a study will cost. Its times are for one core.
struct Forecast {
  /// This counts the replicas of all points. With a precision, it is the most that may run.
  std::size_t replicas = 0;
  /// This counts the healthy steps, each of which all MPI ranks simulate together.
  std::size_t healthy_steps = 0;
  /// This is the time of the plan and of those steps, which each shard of the study repeats.
  Seconds set_up{};
  /// This is the time of all the rest, which is mostly replicas.
  Seconds simulation{};
  /// An MPI rank with one thread needs the first, and each further thread adds the second.
  Bytes rank_memory;
  Bytes thread_memory;
  /// This is the size of results.h5 and the part files.
  Bytes output;
};

/// Forecasts from pilot runs of the largest design and, until `patience` has passed, of a few others. It counts the
/// time and the memory that the process has used so far as those of making the plan, so call it straight after that.
Forecast forecast(const Plan& plan, Seconds patience);

}  // namespace lightcone
