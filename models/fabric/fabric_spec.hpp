#pragma once

#include <optional>
#include <vector>

#include "fabric/clos_shape.hpp"
#include "fabric/cluster.hpp"
#include "fabric/medium.hpp"
#include "fabric/transport.hpp"

namespace lightcone {

enum class Routing : std::uint8_t { ecmp, adaptive };

/// The cables of one tier. Tier 0 joins NICs to leaves.
struct CableTier {
  Medium medium;
  Rate payload_rate;
  Seconds latency;  // of the cable, its modules and its share of the switches on a path
};

struct FabricSpec {
  Cluster cluster;
  std::uint32_t nics_per_node;
  ClosShape clos;
  std::vector<CableTier> tiers;
  Seconds scale_up_latency;  // of one link; a path has two
  Routing routing;
  std::uint32_t queue_pairs;
  std::uint64_t hash_key;
  Transport transport;
  std::optional<Seconds> feedback_delay;
};

/// Reads [cluster], [fabric] and [media].
FabricSpec read_fabric(const Settings& scenario, std::uint64_t seed);

}  // namespace lightcone
