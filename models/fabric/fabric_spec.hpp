#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "fabric/cluster.hpp"
#include "fabric/flow.hpp"
#include "fabric/medium.hpp"
#include "fabric/topology.hpp"
#include "fabric/transport.hpp"

namespace lightcone {

enum class Routing : std::uint8_t { ecmp, adaptive, fixed, flowlet };

struct CableTier {
  std::string name;
  Medium medium;
  Metres length;
  Rate line_rate;
  Rate payload_rate;
  Seconds latency;  // of the cable, its modules and its share of the switches on a path
  /// One module carries this many links, each at `line_rate`. The medium's figures are for one of them.
  std::uint32_t breakout = 1;
};

/// Where a NIC meets a network. Networks are numbered by site, then plane, then rail if each rail has its own.
struct Port {
  std::uint32_t network;
  std::uint32_t index;
};

/// How many neighbouring nodes share a rack, a power supply and a cooling loop.
struct FacilitySpec {
  std::uint32_t rack_nodes;
  std::uint32_t power_nodes;
  std::uint32_t cooling_nodes;
};

struct FabricSpec {
  Cluster cluster;
  std::uint32_t nics_per_node;  // without the spares
  std::uint32_t spare_rails;
  std::uint32_t planes;
  bool rail_only;
  /// The rails repeat after this many nodes. That is a scale-up domain under rail-only, and otherwise one node.
  std::uint32_t rail_nodes = 1;
  std::shared_ptr<const Topology> topology;
  std::vector<CableTier> tiers;  // the topology's, and then scale-up's if it has cables
  std::uint32_t scale_up_cables_per_gpu;
  Seconds scale_up_latency;  // of one link; a path has two
  Routing routing;
  std::uint32_t flows;  // that a transfer is split into in each plane, unless routing is adaptive
  std::uint64_t hash_key;
  Transport transport;
  bool gpudirect;         // NICs reach the GPUs' memory without a copy through the host's
  bool switch_reduction;  // the fabric's switches can reduce
  std::optional<Seconds> feedback_delay;

  bool nic_failover;    // a dead NIC's traffic goes through its node's others
  bool plane_failover;  // a NIC goes on in its other planes when it has no path in one
  FacilitySpec facility;
  /// This is set if latencies follow from the cables, and not from `link_latency` or the ideal transport.
  bool physical_latency;
  /// These flows run beside every program.
  std::vector<Flow> background;

  /// Sets the transport, and what follows from it for the rates of the tiers.
  void use(const Transport& figures);

  /// A transfer changes rails only through scale-up.
  bool rails_apart() const { return rail_only || topology->facts().rails_apart; }

  /// How many NICs a node can lose, and still reach the others.
  std::uint32_t dispensable_nics() const { return nic_failover ? all_nics_per_node() - 1 : spare_rails; }

  /// Returns true if a NIC is of no use with only `live` of its `cables`.
  bool is_nic_lost(std::size_t live, std::size_t cables) const {
    return planes > 1 && !plane_failover ? live < cables : live == 0;
  }

  /// Returns the latency of a cable, given its tier and its number in its network.
  Seconds latency_of(std::size_t tier, std::uint32_t cable) const {
    const std::vector<Seconds>& offsets = topology->facts().delay_offsets;
    return tiers[tier].latency + (physical_latency && !offsets.empty() ? offsets[cable] : Seconds{});
  }

  /// Returns how many nodes, from the first of each site on, can reach each other. That is all of them, unless circuit
  /// switches join only some into a slice.
  std::uint32_t usable_nodes() const {
    return std::min(topology->facts().usable_ports * networks_per_plane() / all_nics_per_node(),
                    cluster.nodes_per_site);
  }

  std::uint32_t all_nics_per_node() const { return nics_per_node + spare_rails; }
  std::uint32_t rails() const { return all_nics_per_node() * rail_nodes; }
  std::uint32_t networks_per_plane() const { return rail_only ? rails() : 1; }
  std::uint32_t networks_per_site() const { return planes * networks_per_plane(); }
  std::uint32_t nics_per_site() const { return cluster.nodes_per_site * all_nics_per_node(); }

  Port port_of(NicId nic, std::uint32_t plane) const {
    const std::uint32_t first = ((nic.index / nics_per_site() * planes) + plane) * networks_per_plane();
    const std::uint32_t in_site = nic.index % nics_per_site();
    return rail_only ? Port{first + (in_site % rails()), in_site / rails()} : Port{first, in_site};
  }

  NicId nic_at(Port port) const {
    return {(port.network / networks_per_site() * nics_per_site()) + (port.index * networks_per_plane()) +
            (port.network % networks_per_plane())};
  }
};

struct Survey;

/// Reads [fabric] and [media]. Circuit switches build a slice for `job_gpus` in each site, or else for all GPUs.
/// A fabric from a file needs its `survey`.
FabricSpec read_fabric(const Settings& scenario, const Cluster& cluster, std::uint64_t seed,
                       std::optional<std::uint64_t> job_gpus = std::nullopt, const Survey* survey = nullptr);

}  // namespace lightcone
