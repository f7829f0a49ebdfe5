#pragma once

#include <functional>
#include <optional>

#include "lightcone/engine.hpp"
#include "study/backlog.hpp"

namespace lightcone {

struct RunOptions {
  int ranks_per_replica = 1;
  Shard shard;
  std::function<Provenance()> provenance;
};

/// Runs the shard's replicas that the folder lacks, and publishes them there. Family by family, all ranks share the
/// healthy step, and then crews take replicas as they become free. Gives the counts of the last healthy step.
/// Collective. After SIGUSR1 it publishes what is in hand, and throws Stopped.
EngineCounts run_study(const Team& world, const Plan& plan, StudyFolder& folder, const RunOptions& options);

}  // namespace lightcone
