#include "fabric/part.hpp"

namespace lightcone {
namespace {

struct Whereabouts {
  Position position;
  RegionId region;
};

Whereabouts in_node(const Fabric& fabric, std::uint32_t index, std::uint32_t per_node) {
  const std::uint32_t per_site = fabric.cluster().nodes_per_site * per_node;
  return {{static_cast<std::uint16_t>(index / per_site), 0, index % per_site},
          fabric.inventory().node_regions[{index / per_node}]};
}

Whereabouts whereabouts(const Fabric& fabric, Part part) {
  const Inventory& inventory = fabric.inventory();
  switch (part.kind) {
    case PartKind::gpu: return in_node(fabric, part.index, fabric.cluster().gpus_per_node);
    case PartKind::node: return in_node(fabric, part.index, 1);
    case PartKind::nic: return in_node(fabric, part.index, fabric.spec().nics_per_node);
    case PartKind::transceiver: {
      Whereabouts found = whereabouts(fabric, {PartKind::link, inventory.transceivers[{part.index}].index});
      found.position.index = (2 * found.position.index) + (part.index % 2);
      return found;
    }
    case PartKind::link: return {inventory.cables[{part.index}].position, inventory.cables[{part.index}].region};
    case PartKind::network_switch:
      return {inventory.switches[{part.index}].position, inventory.switches[{part.index}].region};
    default: return in_node(fabric, fabric.cluster().nodes_of(part.index).first.index, 1);
  }
}

/// A dead node's links still have light, so they do not count as down; a slow node's links are slow with it.
Footprint of_nodes(const Fabric& fabric, IdRange<NodeId> nodes, float capacity) {
  Footprint footprint{fabric.cluster().gpus_of(nodes), {}};
  if (capacity == 0) return footprint;
  for (const NodeId node : nodes) {
    for (const NicId nic : fabric.nics_of(node)) footprint.cables.push_back(fabric.inventory().nic_cables[nic]);
  }
  return footprint;
}

}  // namespace

Footprint footprint_of(const Fabric& fabric, const Impairment& impairment) {
  const Inventory& inventory = fabric.inventory();
  const std::uint32_t index = impairment.part.index;
  switch (impairment.part.kind) {
    case PartKind::gpu: return {{{index}, 1}, {}};
    case PartKind::node: return of_nodes(fabric, {{index}, 1}, impairment.capacity);
    case PartKind::site: return of_nodes(fabric, fabric.cluster().nodes_of(index), impairment.capacity);
    case PartKind::nic: return {{}, {inventory.nic_cables[{index}]}};
    case PartKind::transceiver: return {{}, {inventory.transceivers[{index}]}};
    case PartKind::link: return {{}, {CableId{index}}};
    case PartKind::network_switch: {
      Footprint footprint{{}, inventory.switches[{index}].downlinks};
      for (const CableId cable : inventory.switches[{index}].uplinks) footprint.cables.push_back(cable);
      return footprint;
    }
    default: return {};
  }
}

std::uint32_t count_parts(const Fabric& fabric, PartKind kind) {
  switch (kind) {
    case PartKind::gpu: return fabric.cluster().gpus();
    case PartKind::node: return fabric.cluster().nodes();
    case PartKind::nic: return size32(fabric.inventory().nic_cables);
    case PartKind::transceiver: return size32(fabric.inventory().transceivers);
    case PartKind::link: return size32(fabric.inventory().cables);
    case PartKind::network_switch: return size32(fabric.inventory().switches);
    default: return fabric.cluster().sites;
  }
}

RegionId region_of(const Fabric& fabric, Part part) { return whereabouts(fabric, part).region; }

std::uint32_t site_of(const Fabric& fabric, Part part) { return whereabouts(fabric, part).position.site; }

std::uint64_t lasting_key(const Fabric& fabric, Part part) {
  const Position position = whereabouts(fabric, part).position;
  return (std::uint64_t{position.site} << 48) | (std::uint64_t{position.tier} << 32) | position.index;
}

}  // namespace lightcone
