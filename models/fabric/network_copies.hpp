#pragma once

#include <memory>
#include <vector>

#include "fabric/cable_list.hpp"
#include "fabric/divisor.hpp"
#include "fabric/fabric_spec.hpp"
#include "fabric/wiring.hpp"

namespace lightcone {

/// The cables and switches of a whole fabric: a copy of the topology's wiring for each network, and then the cables of
/// scale-up. It turns the fabric's ids into the wiring's own numbers, and back.
class NetworkCopies {
 public:
  explicit NetworkCopies(const FabricSpec& spec);

  const NetworkWiring& wiring() const { return *wiring_; }
  std::uint32_t networks() const { return networks_; }
  IdRange<CableId> scale_up_cables() const { return scale_up_; }
  /// Returns how far apart the ids of a NIC's cables are, from one plane to the next.
  std::uint32_t plane_stride() const { return networks_per_plane_.value() * cables_each_; }

  Position position_of(CableId id) const {
    if (id >= scale_up_.first) return scale_up_position(id);
    return placed(wiring_->position_of(id.index % cables_each_), id.index / cables_each_);
  }
  std::uint32_t tier_of(CableId id) const {
    return id >= scale_up_.first ? scale_up_tier_ : wiring_->position_of(id.index % cables_each_).tier;
  }
  RegionId region_of(CableId id) const {
    if (id >= scale_up_.first) return region_of(NodeId{gpu_of(id).index / gpus_per_node_});
    return first_region(id.index / cables_each_) + wiring_->region_of_cable(id.index % cables_each_);
  }
  End lower_end(CableId id) const {
    if (id >= scale_up_.first) return {End::scale_up_port, gpu_of(id).index};
    return placed(wiring_->lower_end(id.index % cables_each_), id.index / cables_each_);
  }
  End upper_end(CableId id) const {
    if (id >= scale_up_.first) return lower_end(id);
    return placed(wiring_->upper_end(id.index % cables_each_), id.index / cables_each_);
  }

  Switch switch_at(SwitchId id) const;
  RegionId region_of(NodeId node) const;
  CableList cables_of(NicId nic) const;
  CableList cables_of(SwitchId id) const;

  std::uint32_t cables_in_tier(std::size_t tier) const { return tier_cables_[tier]; }
  std::vector<IdRange<NodeId>> region_nodes(RegionId region) const;
  std::vector<IdRange<CableId>> region_cables(RegionId region) const;

 private:
  RegionId first_region(std::uint32_t network) const { return network / networks_per_site_ * wiring_->regions(); }
  GpuId gpu_of(CableId id) const { return {(id - scale_up_.first) / scale_up_cables_per_gpu_}; }
  Position scale_up_position(CableId id) const;

  Position placed(Position own, std::uint32_t network) const {
    return {own.index, static_cast<std::uint16_t>(network / networks_per_site_),
            static_cast<std::uint16_t>(network % networks_per_site_), own.tier};
  }

  End placed(End own, std::uint32_t network) const {
    if (own.kind == End::network_switch) return {End::network_switch, (network * switches_each_) + own.index};
    const std::uint32_t in_site = (std::uint32_t{own.index} * networks_per_plane_) + (network % networks_per_plane_);
    // Under rail-only, a last scale-up domain that is only partly filled has its cables, but not all its NICs.
    if (own.kind == End::other_host || in_site >= nics_per_site_.value()) return {End::other_host, 0};
    return {End::nic, (network / networks_per_site_ * nics_per_site_) + in_site};
  }

  std::shared_ptr<const NetworkWiring> wiring_;
  std::uint32_t networks_;
  std::uint32_t planes_;
  std::uint32_t nics_per_node_;
  Divisor cables_each_;
  Divisor switches_each_;
  Divisor networks_per_site_;
  Divisor networks_per_plane_;
  Divisor nodes_per_site_;
  Divisor nics_per_site_;
  Divisor gpus_per_node_;
  Divisor scale_up_cables_per_gpu_;
  IdRange<CableId> scale_up_;
  std::uint32_t scale_up_tier_;
  std::vector<std::uint32_t> tier_cables_;
  Lists<IdRange<NodeId>> region_nodes_;  // for the regions of the first site
};

}  // namespace lightcone
