#include "fabric/part.hpp"

#include <algorithm>

#include "fabric/optics.hpp"
#include "fabric/part_walk.hpp"

namespace lightcone {
namespace {

struct Location {
  Position position;
  RegionId region;
};

Location in_node(const Fabric& fabric, std::uint32_t index, std::uint32_t per_node) {
  const std::uint32_t in_site = fabric.cluster().nodes_per_site * per_node;
  return {{index % in_site, static_cast<std::uint16_t>(index / in_site)},
          fabric.inventory().node_regions[{index / per_node}]};
}

std::uint32_t nodes_in(const Fabric& fabric, PartKind group) {
  const FacilitySpec& facility = fabric.spec().facility;
  const std::uint32_t site = fabric.cluster().nodes_per_site;
  switch (group) {
    case PartKind::rack: return std::min(facility.rack_nodes, site);
    case PartKind::power: return std::min(facility.power_nodes, site);
    case PartKind::cooling: return std::min(facility.cooling_nodes, site);
    default: return site;
  }
}

/// Counts one site's parts of a kind that stands for a group of hardware, such as a rack, a rail or a pod.
std::uint32_t per_site(const Fabric& fabric, PartKind kind) {
  const Cluster& cluster = fabric.cluster();
  if (kind == PartKind::rail) return fabric.spec().rails();
  if (kind == PartKind::scale_up_switch)
    return ceil_div(cluster.gpus_per_site(), cluster.scale_up_gpus) * cluster.scale_up_switches;
  if (kind == PartKind::scale_up_cable) return cluster.scale_up_switches > 0 ? cluster.gpus_per_site() : 0;
  if (kind == PartKind::pod) return fabric.inventory().regions / cluster.sites;
  return ceil_div(cluster.nodes_per_site, nodes_in(fabric, kind));
}

IdRange<NodeId> nodes_of(const Fabric& fabric, Part group) {
  const IdRange<NodeId> site = fabric.cluster().nodes_of(group.index / per_site(fabric, group.kind));
  const std::uint32_t first = group.index % per_site(fabric, group.kind) * nodes_in(fabric, group.kind);
  return {site[first], std::min(nodes_in(fabric, group.kind), site.count - first)};
}

/// The last domain of a site may be only partly filled.
IdRange<GpuId> domain_around(const Cluster& cluster, GpuId gpu) {
  const GpuId first = cluster.domain_of(gpu);
  return {first, std::min(cluster.scale_up_gpus, cluster.gpus_per_site() - (first.index % cluster.gpus_per_site()))};
}

std::uint64_t key_of(Position position) {
  return (std::uint64_t{position.site} << 48) | (std::uint64_t{position.network} << 37) |
         (std::uint64_t{position.tier} << 32) | position.index;
}

/// A transceiver goes by its first cable, which has room for a module and a laser at each end.
Location location_of(const Inventory& inventory, Transceiver transceiver, CableId first) {
  const NetworkCopies& copies = inventory.cables.source();
  Location found{copies.position_of(first), copies.region_of(first)};
  const std::uint32_t role = (transceiver.kind == Transceiver::Kind::laser ? 2 : 0) + (transceiver.upper ? 1 : 0);
  found.position.index = (4 * found.position.index) + role;
  return found;
}

Location location_of(const Fabric& fabric, Part part) {
  const Inventory& inventory = fabric.inventory();
  switch (part.kind) {
    case PartKind::scale_up_cable:
    case PartKind::gpu: return in_node(fabric, part.index, fabric.cluster().gpus_per_node);
    case PartKind::node: return in_node(fabric, part.index, 1);
    case PartKind::nic: return in_node(fabric, part.index, fabric.spec().all_nics_per_node());
    case PartKind::transceiver: {
      const auto [kind, upper, cables] = inventory.transceivers.source()[{part.index}];
      return location_of(inventory, {kind, upper}, cables.front());
    }
    case PartKind::link: return {inventory.cables[{part.index}].position, inventory.cables[{part.index}].region};
    case PartKind::network_switch: {
      const Switch one = inventory.switches[{part.index}];
      return {one.position, one.region};
    }
    case PartKind::scale_up_switch: {
      Location found = location_of(fabric, {PartKind::gpu, domain_struck_by(fabric, part).first.index});
      found.position.index = part.index % per_site(fabric, part.kind);
      return found;
    }
    case PartKind::rail:
    case PartKind::pod: {
      const std::uint32_t site = part.index / per_site(fabric, part.kind);
      const RegionId region = part.kind == PartKind::pod ? part.index : site * per_site(fabric, PartKind::pod);
      return {{part.index % per_site(fabric, part.kind), static_cast<std::uint16_t>(site)}, region};
    }
    default: return in_node(fabric, nodes_of(fabric, part).first.index, 1);
  }
}

/// A dead node's links still have light, so they do not count as down. A slow node's links are as slow as the node.
Footprint of_nodes(const Fabric& fabric, IdRange<NodeId> nodes, float capacity) {
  Footprint footprint{fabric.cluster().gpus_of(nodes), {}};
  if (capacity == 0) return footprint;
  for (const NodeId node : nodes) {
    for (const NicId nic : fabric.nics_of(node)) {
      std::ranges::copy(fabric.inventory().cables_of(nic), std::back_inserter(footprint.cables));
    }
  }
  return footprint;
}

Footprint of_rail(const Fabric& fabric, std::uint32_t index) {
  const std::uint32_t rails = fabric.spec().rails();
  const std::uint32_t nics = fabric.spec().nics_per_site();
  Footprint footprint;
  for (std::uint32_t nic = index % rails; nic < nics; nic += rails) {
    std::ranges::copy(fabric.inventory().cables_of(NicId{(index / rails * nics) + nic}),
                      std::back_inserter(footprint.cables));
  }
  return footprint;
}

Footprint of_pod(const Fabric& fabric, RegionId region) {
  const Inventory& inventory = fabric.inventory();
  Footprint footprint;
  for (const IdRange<CableId> cables : inventory.region_cables(region)) {
    for (const CableId cable : cables) {
      if (!inventory.scale_up_cables.contains(cable)) footprint.cables.push_back(cable);
    }
  }
  return footprint;
}

}  // namespace

Footprint footprint_of(const Fabric& fabric, const Impairment& impairment) {
  const Inventory& inventory = fabric.inventory();
  const std::uint32_t index = impairment.part.index;
  const auto of = [](const CableList& cables) { return Footprint{{}, {cables.begin(), cables.end()}}; };
  switch (impairment.part.kind) {
    case PartKind::gpu: return {{{index}, 1}, {}};
    case PartKind::node: return of_nodes(fabric, {{index}, 1}, impairment.capacity);
    case PartKind::nic: return of(inventory.cables_of(NicId{index}));
    case PartKind::transceiver: return of(inventory.cables_of(TransceiverId{index}));
    case PartKind::link: return {{}, {CableId{index}}};
    case PartKind::network_switch: return of(inventory.cables_of(SwitchId{index}));
    case PartKind::scale_up_switch:
    case PartKind::scale_up_cable: return {domain_struck_by(fabric, impairment.part), {}};
    case PartKind::job: return {};
    case PartKind::rail: return of_rail(fabric, index);
    case PartKind::pod: return of_pod(fabric, index);
    default: return of_nodes(fabric, nodes_of(fabric, impairment.part), impairment.capacity);
  }
}

IdRange<GpuId> domain_struck_by(const Fabric& fabric, Part part) {
  const Cluster& cluster = fabric.cluster();
  const Inventory& inventory = fabric.inventory();
  switch (part.kind) {
    case PartKind::scale_up_switch: {
      const std::uint32_t in_site = per_site(fabric, part.kind);
      const std::uint32_t domain = part.index % in_site / cluster.scale_up_switches;
      return domain_around(cluster,
                           {(part.index / in_site * cluster.gpus_per_site()) + (domain * cluster.scale_up_gpus)});
    }
    case PartKind::scale_up_cable: return domain_around(cluster, {part.index});
    case PartKind::transceiver:
      return domain_struck_by(fabric, {PartKind::link, inventory.cables_of(TransceiverId{part.index})[0].index});
    case PartKind::link:
      if (!inventory.scale_up_cables.contains({part.index})) return {};
      return domain_around(cluster, {inventory.cables[{part.index}].lower.index});
    default: return {};
  }
}

std::uint32_t count_parts(const Fabric& fabric, PartKind kind) {
  switch (kind) {
    case PartKind::gpu: return fabric.cluster().gpus();
    case PartKind::node: return fabric.cluster().nodes();
    case PartKind::nic: return fabric.inventory().nics;
    case PartKind::transceiver: return size32(fabric.inventory().transceivers);
    case PartKind::link: return size32(fabric.inventory().cables);
    case PartKind::network_switch: return size32(fabric.inventory().switches);
    default: return fabric.cluster().sites * per_site(fabric, kind);
  }
}

std::vector<AlikeParts> alike_parts(const Fabric& fabric, PartKind kind) {
  const Inventory& inventory = fabric.inventory();
  const NetworkCopies& copies = inventory.cables.source();
  const NetworkWiring& wiring = copies.wiring();
  std::vector<AlikeParts> sets;
  const auto add = [&](std::uint32_t set, std::uint32_t sample, std::uint32_t count) {
    sets.resize(std::max<std::size_t>(sets.size(), set + 1));
    if (sets[set].count == 0) sets[set].sample = {kind, sample};
    sets[set].count += count;
  };
  if (kind == PartKind::transceiver) {
    for (const auto& [sample, count] : inventory.transceivers.source().alike()) add(size32(sets), sample.index, count);
  } else if (kind == PartKind::link) {
    for (std::uint32_t first = 0, alike = 0; first < wiring.cables(); first += alike) {
      alike = wiring.cables_alike(first);
      add(wiring.position_of(first).tier, first, alike * copies.networks());
    }
    add(size32(sets), inventory.scale_up_cables.first.index, inventory.scale_up_cables.count);
  } else if (kind == PartKind::network_switch) {
    for (std::uint32_t first = 0, alike = 0; first < wiring.switches(); first += alike) {
      alike = wiring.switches_alike(first);
      add(wiring.switch_at(first).position.tier, first, alike * copies.networks());
    }
  } else {
    add(0, 0, count_parts(fabric, kind));
  }
  std::erase_if(sets, [](const AlikeParts& set) { return set.count == 0; });
  return sets;
}

RegionId region_of(const Fabric& fabric, Part part) { return location_of(fabric, part).region; }

std::uint32_t site_of(const Fabric& fabric, Part part) { return location_of(fabric, part).position.site; }

std::uint64_t stable_key(const Fabric& fabric, Part part) { return key_of(location_of(fabric, part).position); }

void for_each_part(const Fabric& fabric, PartKind kind,
                   const std::function<void(std::uint32_t, RegionId, std::uint64_t)>& visit) {
  const auto visit_at = [&](std::uint32_t index, const Location& at) { visit(index, at.region, key_of(at.position)); };
  if (kind == PartKind::transceiver) {
    std::uint32_t next = 0;
    fabric.inventory().transceivers.source().for_each(
        [&](Transceiver one, CableId cable) { visit_at(next++, location_of(fabric.inventory(), one, cable)); });
    return;
  }
  const std::uint32_t count = count_parts(fabric, kind);
  for (std::uint32_t index = 0; index < count; ++index) visit_at(index, location_of(fabric, {kind, index}));
}

}  // namespace lightcone
