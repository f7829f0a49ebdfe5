// Makes a job's first placement: which of each site's nodes host it, and in which order.
#pragma once

#include <cstdint>

#include "fabric/placement.hpp"
#include "lightcone/settings.hpp"

namespace lightcone {

/// The sizes of the runs of consecutive GPUs that communicate in every layer, and so belong in one scale-up domain.
struct GroupGpus {
  std::uint32_t rank_group = 1;
  std::uint32_t expert = 1;
  std::uint32_t tensor = 1;
  /// This many consecutive rank groups form a pipeline, or else shard one state. It is 0 for a job with no layout.
  std::uint32_t stages = 0;
};

class RankGrid;
struct TrainingSpec;
GroupGpus group_gpus_of(const TrainingSpec& spec, const RankGrid& grid);

/// The key `job.placement`. The nodes that it does not choose are the job's spares.
class NodeChoice {
 public:
  explicit NodeChoice(const Settings& job);

  /// Refuses a placement that does not give each site `job_nodes` nodes.
  Placement place(const Fabric& fabric, std::uint32_t job_nodes, std::uint64_t seed, const GroupGpus& groups) const;

 private:
  enum class Way : std::uint8_t { automatic, packed, scattered, aligned, spread, listed };

  Value value_;
  Way way_ = Way::listed;
};

/// Returns the fabric for which a placed job's collectives are planned. It has the scale-up domains as the job's own
/// nodes meet them. In a torus, each home lies where its usual host does.
Fabric fabric_as_met(const Fabric& fabric, const Placement& placement, std::uint32_t job_nodes);

/// The largest size such that each run of that many of a job's GPUs lies in one scale-up domain.
std::uint32_t domain_gpus(const Cluster& cluster, const Placement& placement, std::uint32_t job_nodes);

}  // namespace lightcone
