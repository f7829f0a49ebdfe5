#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "fabric/divisor.hpp"
#include "fabric/fabric_spec.hpp"
#include "fabric/inventory.hpp"

namespace lightcone {

/// A cluster and its network, as built. It never changes: what is broken is in a Health. Copies share
/// their inventory.
class Fabric {
 public:
  explicit Fabric(FabricSpec spec);

  /// Returns a copy whose scale-up domains have `gpus` GPUs. It is meant for planning collectives.
  Fabric with_domains_of(std::uint32_t gpus) const {
    Fabric copy = *this;
    copy.spec_.cluster.scale_up_gpus = gpus;
    return copy;
  }

  /// Returns a copy in which each node seems to lie where its entry of `hosts` does. It is meant for planning
  /// collectives.
  Fabric with_nodes_at(IdVector<NodeId, NodeId> hosts) const {
    Fabric copy = *this;
    copy.hosts_ = std::make_shared<const IdVector<NodeId, NodeId>>(std::move(hosts));
    return copy;
  }

  /// Changes the transport. It is meant for a copy of the fabric, on which a fit tries other constants.
  void use(const Transport& transport) { spec_.use(transport); }

  const FabricSpec& spec() const { return spec_; }
  const Cluster& cluster() const { return spec_.cluster; }
  const Inventory& inventory() const { return *inventory_; }
  const Topology& topology() const { return *spec_.topology; }

  /// Returns a node's NICs. If it has a spare, that comes last.
  IdRange<NicId> nics_of(NodeId node) const {
    return {{node.index * spec_.all_nics_per_node()}, spec_.all_nics_per_node()};
  }
  NodeId node_of(NicId nic) const { return {nic.index / nics_per_node_}; }
  /// Returns a NIC's place among those of its node.
  std::uint32_t place_of(NicId nic) const { return nic.index % nics_per_node_; }
  std::uint32_t rail_of(NicId nic) const { return nic.index % nics_per_site_ % rails_; }
  std::uint32_t site_of(NicId nic) const { return nic.index / nics_per_site_; }

  /// Returns the NIC beside a GPU. Neighbouring GPUs share one if there are fewer NICs than GPUs.
  NicId nic_of(GpuId gpu) const {
    return nics_of({gpu.index / gpus_per_node_})[gpu.index % gpus_per_node_ * spec_.nics_per_node / gpus_per_node_];
  }

  /// Returns the port of the first plane at which a GPU seems to lie.
  std::uint32_t planned_port_of(GpuId gpu) const {
    const NicId nic = nic_of(gpu);
    return spec_.port_of(hosts_ ? nics_of((*hosts_)[node_of(nic)])[place_of(nic)] : nic, 0).index;
  }

  /// Returns the first GPU beside a NIC, which must not be a spare.
  GpuId gpu_of(NicId nic) const {
    return cluster().gpus_of(node_of(nic))[ceil_div(place_of(nic) * cluster().gpus_per_node, spec_.nics_per_node)];
  }

  std::uint32_t usable_nodes() const { return spec_.usable_nodes(); }

  /// Returns how many nodes are replaced together when one of them fails. That is a cube under circuit switches, and
  /// otherwise 1.
  std::uint32_t swapped_nodes() const {
    return std::max(topology().facts().swapped_ports / spec_.all_nics_per_node(), 1U);
  }

  const CableTier& tier_of(CableId cable) const { return spec_.tiers[inventory_->tier_of(cable)]; }
  /// Returns the cable's link bundle: the cables with which adaptive routing may pool it.
  IdRange<CableId> bundle_of(CableId cable) const;
  FailureRate failure_rate_of(TransceiverId id) const;

  /// Returns the number of link ids, which may include some that are never used.
  std::uint32_t links() const {
    return (2 * size32(inventory_->cables)) + (cluster().gpus() * inventory_->scale_up_links_per_gpu());
  }
  std::uint32_t scale_up_links() const {
    return cluster().gpus() * (inventory_->mesh_gpus > 0 ? inventory_->mesh_gpus - 1 : 2);
  }
  RegionId region_of(GpuId gpu) const { return inventory_->node_regions[{gpu.index / gpus_per_node_}]; }
  RegionId region_of(LinkId link) const {
    if (inventory_->is_scale_up(link)) return region_of(inventory_->gpu_of(link));
    return inventory_->region_of(inventory_->cable_of(link));
  }

  /// Returns the payload rate of a link when it is healthy.
  Rate payload_rate(LinkId link) const {
    if (inventory_->is_scale_up(link)) return cluster().scale_up_link_rate() * spec_.transport.scale_up_efficiency;
    return tier_of(inventory_->cable_of(link)).payload_rate;
  }

 private:
  FabricSpec spec_;
  std::shared_ptr<const Inventory> inventory_;
  std::shared_ptr<const IdVector<NodeId, NodeId>> hosts_;  // It is null unless nodes seem to lie elsewhere.
  Divisor gpus_per_node_;
  Divisor nics_per_node_;  // with the spare
  Divisor nics_per_site_;
  Divisor rails_;
};

}  // namespace lightcone
