#include "fabric/network_copies.hpp"

#include <algorithm>
#include <utility>

namespace lightcone {

NetworkCopies::NetworkCopies(const FabricSpec& spec)
    : wiring_(spec.topology->wiring()),
      networks_(spec.cluster.sites * spec.networks_per_site()),
      planes_(spec.planes),
      nics_per_node_(spec.all_nics_per_node()),
      cables_each_(std::max(wiring_->cables(), 1U)),
      switches_each_(std::max(wiring_->switches(), 1U)),
      networks_per_site_(spec.networks_per_site()),
      networks_per_plane_(spec.networks_per_plane()),
      nodes_per_site_(spec.cluster.nodes_per_site),
      nics_per_site_(spec.nics_per_site()),
      gpus_per_node_(spec.cluster.gpus_per_node),
      scale_up_cables_per_gpu_(std::max(spec.scale_up_cables_per_gpu, 1U)),
      scale_up_{{networks_ * wiring_->cables()}, spec.cluster.gpus() * spec.scale_up_cables_per_gpu},
      scale_up_tier_(size32(spec.tiers) - 1),
      tier_cables_(spec.tiers.size()) {
  for (std::uint32_t cable = 0, alike = 0; cable < wiring_->cables(); cable += alike) {
    alike = wiring_->cables_alike(cable);
    tier_cables_[wiring_->position_of(cable).tier] += alike * networks_;
  }
  if (scale_up_.count > 0) tier_cables_[scale_up_tier_] += scale_up_.count;

  std::vector<std::pair<std::uint32_t, IdRange<NodeId>>> ranges;
  for (const NodeId node : spec.cluster.nodes_of(0)) {
    const RegionId region = region_of(node);
    if (ranges.empty() || ranges.back().first != region) ranges.emplace_back(region, IdRange<NodeId>{node, 0});
    ++ranges.back().second.count;
  }
  region_nodes_ = {wiring_->regions(), ranges};
}

Switch NetworkCopies::switch_at(SwitchId id) const {
  const std::uint32_t network = id.index / switches_each_;
  const Switch own = wiring_->switch_at(id.index % switches_each_);
  return {placed(own.position, network),
          first_region(network) + own.region,
          {own.uplinks.first + (network * cables_each_), own.uplinks.count}};
}

RegionId NetworkCopies::region_of(NodeId node) const {
  const std::uint32_t port = node.index % nodes_per_site_ * nics_per_node_ / networks_per_plane_;
  return (node.index / nodes_per_site_ * wiring_->regions()) + wiring_->region_of_port(port);
}

CableList NetworkCopies::cables_of(NicId nic) const {
  const std::uint32_t in_site = nic.index % nics_per_site_;
  const std::uint32_t network = (nic.index / nics_per_site_ * networks_per_site_) + (in_site % networks_per_plane_);
  const CableId first{network * cables_each_};
  const End port{End::nic, in_site / networks_per_plane_};
  const std::uint32_t degree = wiring_->degree_of(port);
  if (degree == 1) return {first + wiring_->cable_at(port, 0), plane_stride(), planes_};
  return {*wiring_, port, first, planes_ > 1 ? plane_stride() : 0, degree * planes_};
}

CableList NetworkCopies::cables_of(SwitchId id) const {
  const End own{End::network_switch, id.index % switches_each_};
  return {*wiring_, own, {id.index / switches_each_ * cables_each_}, 0, wiring_->degree_of(own)};
}

std::vector<IdRange<NodeId>> NetworkCopies::region_nodes(RegionId region) const {
  std::vector<IdRange<NodeId>> nodes;
  for (const IdRange<NodeId> range : region_nodes_[region % wiring_->regions()])
    nodes.push_back({range.first + (region / wiring_->regions() * nodes_per_site_), range.count});
  return nodes;
}

std::vector<IdRange<CableId>> NetworkCopies::region_cables(RegionId region) const {
  const std::vector<IdRange<CableId>> own = wiring_->cables_in(region % wiring_->regions());
  const std::uint32_t first_network = region / wiring_->regions() * networks_per_site_;
  std::vector<IdRange<CableId>> cables;
  for (std::uint32_t network = first_network; network < first_network + networks_per_site_.value(); ++network) {
    for (const IdRange<CableId> range : own)
      append_range(cables, {range.first + (network * cables_each_), range.count});
  }
  if (scale_up_.count == 0) return cables;
  const std::uint32_t per_node = gpus_per_node_.value() * scale_up_cables_per_gpu_;
  for (const IdRange<NodeId> nodes : region_nodes(region))
    append_range(cables, {scale_up_[nodes.first.index * per_node], nodes.count * per_node});
  return cables;
}

Position NetworkCopies::scale_up_position(CableId id) const {
  const std::uint32_t site = gpu_of(id).index / gpus_per_node_ / nodes_per_site_;
  const std::uint32_t first_of_site = site * nodes_per_site_ * gpus_per_node_ * scale_up_cables_per_gpu_;
  return {id - scale_up_.first - first_of_site, static_cast<std::uint16_t>(site), 0,
          static_cast<std::uint16_t>(scale_up_tier_)};
}

}  // namespace lightcone
