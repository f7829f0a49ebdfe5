#include "fabric/inventory.hpp"

#include "fabric/fabric_spec.hpp"
#include "fabric/network_copies.hpp"
#include "fabric/optics.hpp"

namespace lightcone {

std::uint32_t CableTable::tier_of(CableId id) const noexcept { return source().tier_of(id); }
RegionId CableTable::region_of(CableId id) const noexcept { return source().region_of(id); }
Position CableTable::position_of(CableId id) const noexcept { return source().position_of(id); }
End CableTable::lower_end(CableId id) const noexcept { return source().lower_end(id); }
End CableTable::upper_end(CableId id) const noexcept { return source().upper_end(id); }

Switch SwitchTable::operator[](SwitchId id) const { return source().switch_at(id); }

Transceiver TransceiverTable::operator[](TransceiverId id) const {
  const Optics::Fitting fitting = source()[id];
  return {fitting.kind, fitting.upper};
}

CableList Inventory::cables_of(NicId nic) const { return cables.source().cables_of(nic); }
CableList Inventory::cables_of(SwitchId id) const { return cables.source().cables_of(id); }
CableList Inventory::cables_of(TransceiverId id) const { return transceivers.source()[id].cables; }

End Inventory::holder_of(TransceiverId id) const {
  const Optics::Fitting fitting = transceivers.source()[id];
  return fitting.upper ? cables[fitting.cables.front()].upper : cables[fitting.cables.front()].lower;
}

std::uint32_t Inventory::cables_in_tier(std::size_t tier) const { return cables.source().cables_in_tier(tier); }

std::vector<IdRange<NodeId>> Inventory::region_nodes(RegionId region) const {
  return cables.source().region_nodes(region);
}

std::vector<IdRange<CableId>> Inventory::region_cables(RegionId region) const {
  return cables.source().region_cables(region);
}

Inventory build_inventory(const FabricSpec& spec) {
  const Cluster& cluster = spec.cluster;
  const auto copies = std::make_shared<const NetworkCopies>(spec);
  const auto optics = std::make_shared<const Optics>(spec, copies);
  const NetworkWiring& wiring = copies->wiring();
  const IdRange<CableId> scale_up = copies->scale_up_cables();
  Inventory inventory{.regions = cluster.sites * wiring.regions(),
                      .nics = cluster.nodes() * spec.all_nics_per_node(),
                      .node_regions = IdVector<NodeId, RegionId>(cluster.nodes()),
                      .cables = {copies, scale_up.first.index + scale_up.count},
                      .switches = {copies, copies->networks() * wiring.switches()},
                      .transceivers = {optics, optics->size()},
                      .cables_per_network = wiring.cables(),
                      .scale_up_cables = scale_up,
                      .scale_up_cables_per_gpu = spec.scale_up_cables_per_gpu,
                      .mesh_gpus = cluster.has_mesh() ? cluster.scale_up_gpus : 0};
  for (const NodeId node : inventory.node_regions.ids()) inventory.node_regions[node] = copies->region_of(node);
  for (const SwitchId id : inventory.switches.ids()) {
    if (inventory.switches[id].position.tier == 0 && !spec.topology->facts().switch_tiers[0].passive)
      inventory.leaves.push_back(id);
  }
  return inventory;
}

}  // namespace lightcone
