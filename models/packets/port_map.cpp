// Builds the map of ports from the inventory, and names ports for messages.

#include "packets/port_map.hpp"

#include <fmt/format.h>

#include "fabric/part_name.hpp"

namespace lightcone::packet {
namespace {

Picoseconds in_ticks(Seconds latency) { return std::max<Picoseconds>(to_ticks<Picoseconds>(latency), Nanoseconds{10}); }

}  // namespace

PortMap::PortMap(const Fabric& fabric)
    : fabric_(fabric),
      nics_(fabric.inventory().nics),
      device_ports_(nics_ + fabric.inventory().switches.size()),
      device_processes_(device_ports_.size()),
      link_ports_(2 * fabric.inventory().cables.size(), none) {
  const Inventory& inventory = fabric.inventory();
  std::vector<std::vector<NodeId>> nodes(inventory.regions);
  std::vector<std::vector<SwitchId>> switches(inventory.regions);
  for (const NodeId node : inventory.node_regions.ids()) nodes[inventory.node_regions[node]].push_back(node);
  for (const SwitchId id : inventory.switches.ids()) switches[region_of_switch(id)].push_back(id);
  for (RegionId region = 0; region < inventory.regions; ++region) {
    const auto end_process = [&] {
      regions_.push_back(region);
      first_ports_.push_back(ports());
    };
    for (const NodeId node : nodes[region]) {
      for (const NicId nic : fabric.nics_of(node)) add_ports(nic.index, inventory.cables_of(nic));
      end_process();
    }
    for (const SwitchId id : switches[region]) {
      add_ports(nics_ + id.index, inventory.cables_of(id));
      end_process();
    }
  }
}

/// A top switch serves all regions, so the top switches are spread over the regions that their cables lead to.
RegionId PortMap::region_of_switch(SwitchId id) const {
  const Inventory& inventory = fabric_.inventory();
  const CableList cables = inventory.cables_of(id);
  const End self{End::network_switch, id.index};
  if (cables.empty() || inventory.cables[cables.front()].lower == self) return inventory.switches[id].region;
  return inventory.cables[cables[id.index % cables.size()]].region;
}

void PortMap::add_ports(DeviceId device, const CableList& cables) {
  const Inventory& inventory = fabric_.inventory();
  const PortId first = ports();
  for (const CableId cable : cables) {
    const Cable& ends = inventory.cables[cable];
    // An imported fabric may have cables to hosts outside the cluster, and NICs that borrow another NIC's cable.
    if (ends.lower.kind != End::nic && ends.lower.kind != End::network_switch) continue;
    if (device_at(ends.lower) == device) links_.push_back(inventory.link(cable, Direction::up));
    if (device_at(ends.upper) == device) links_.push_back(inventory.link(cable, Direction::down));
  }
  std::sort(links_.begin() + first, links_.end());
  for (PortId port = first; port < ports(); ++port) link_ports_[links_[port]] = port;
  port_devices_.resize(ports(), device);
  device_ports_[device] = {first, ports()};
  device_processes_[device] = processes();
}

const SwitchTier& PortMap::switch_tier(DeviceId device) const {
  return fabric_.topology().facts().switch_tiers[fabric_.inventory().switches[{device - nics_}].position.tier];
}

std::uint32_t PortMap::tier_of(PortId port) const {
  return fabric_.inventory().cables[fabric_.inventory().cable_of(links_[port])].position.tier;
}

Picoseconds PortMap::latency_of(PortId port) const {
  const Inventory& inventory = fabric_.inventory();
  return in_ticks(
      fabric_.spec().latency_of(tier_of(port), inventory.cable_of(links_[port]).index % inventory.cables_per_network));
}

Picoseconds PortMap::least_latency() const {
  Picoseconds least = std::chrono::seconds(1);
  for (PortId port = 0; port < ports(); ++port) least = std::min(least, latency_of(port));
  return least;
}

std::string PortMap::name_of(PortId port) const {
  const auto name = [&](DeviceId device) {
    if (!is_nic(device)) return lightcone::name_of(fabric_, {PartKind::network_switch, device - nics_});
    return fmt::format("node/{}/nic/{}", fabric_.node_of({device}).index, fabric_.place_of({device}));
  };
  return fmt::format("{} to {}", name(device_of(port)), name(device_of(peer_of(port))));
}

}  // namespace lightcone::packet
