#pragma once

#include <memory>

#include "fabric/fabric_spec.hpp"
#include "fabric/inventory.hpp"
#include "fabric/topology.hpp"

namespace lightcone {

/// A cluster and its network, as built. It never changes: what is broken is in a Health.
class Fabric {
 public:
  explicit Fabric(FabricSpec spec);

  const FabricSpec& spec() const { return spec_; }
  const Cluster& cluster() const { return spec_.cluster; }
  const Inventory& inventory() const { return inventory_; }
  const Topology& topology() const { return *topology_; }

  IdRange<NicId> nics_of(NodeId node) const { return {{node.index * spec_.nics_per_node}, spec_.nics_per_node}; }
  NodeId node_of(NicId nic) const { return {nic.index / spec_.nics_per_node}; }

  /// The NIC beside a GPU. Neighbours share one where there are fewer NICs than GPUs.
  NicId nic_of(GpuId gpu) const {
    const std::uint32_t per_node = cluster().gpus_per_node;
    return nics_of(cluster().node_of(gpu))[gpu.index % per_node * spec_.nics_per_node / per_node];
  }

  const CableTier& tier_of(CableId cable) const { return spec_.tiers[inventory_.cables[cable].position.tier]; }

  std::uint32_t links() const { return 2 * (size32(inventory_.cables) + cluster().gpus()); }
  RegionId region_of(GpuId gpu) const { return inventory_.node_regions[cluster().node_of(gpu)]; }
  RegionId region_of(LinkId link) const;

  /// What a healthy link carries.
  Rate payload_rate(LinkId link) const;

 private:
  FabricSpec spec_;
  Inventory inventory_;
  std::unique_ptr<const Topology> topology_;
};

}  // namespace lightcone
