// Numbers the fabric's NICs, switches and ports for the packet model, and assigns them to processes of the engine.

#pragma once

#include <string>

#include "packets/messages.hpp"

namespace lightcone::packet {

/// A device is a NIC or a switch. The NICs are numbered first.
using DeviceId = std::uint32_t;

/// Processes are numbered region by region, and ports process by process. The ports of one device are in the order of
/// the links on which they send.
class PortMap {
 public:
  struct PortRange {
    PortId first = 0;
    PortId end = 0;
  };

  explicit PortMap(const Fabric& fabric);

  const Fabric& fabric() const { return fabric_; }
  std::uint32_t ports() const { return size32(links_); }
  std::uint32_t devices() const { return size32(device_ports_); }
  ProcessId processes() const { return size32(regions_); }

  bool is_nic(DeviceId device) const { return device < nics_; }
  /// The device must be a switch.
  const SwitchTier& switch_tier(DeviceId device) const;
  PortRange ports_of(DeviceId device) const { return device_ports_[device]; }
  PortRange ports_in(ProcessId process) const { return {first_ports_[process], first_ports_[process + 1]}; }
  ProcessId process_of(DeviceId device) const { return device_processes_[device]; }
  RegionId region_of(ProcessId process) const { return regions_[process]; }

  /// Returns, for each port, the link on which it sends.
  const std::vector<LinkId>& links() const { return links_; }
  PortId port_of(LinkId link) const { return link_ports_[link]; }
  DeviceId device_of(PortId port) const { return port_devices_[port]; }
  /// Returns the port at the other end of the cable.
  PortId peer_of(PortId port) const { return port_of(reverse_of(links_[port])); }
  LinkId reverse_of(LinkId link) const { return {(link.index + (size32(link_ports_) / 2)) % size32(link_ports_)}; }
  std::uint32_t tier_of(PortId port) const;

  /// Returns the latency of the port's link, but at least 10 ns, because the least latency is the engine's lookahead.
  Picoseconds latency_of(PortId port) const;
  Picoseconds least_latency() const;

  /// Returns a name such as "leaf/0 to node/2/nic/0".
  std::string name_of(PortId port) const;

 private:
  DeviceId device_at(End end) const { return end.kind == End::nic ? end.index : nics_ + end.index; }
  RegionId region_of_switch(SwitchId id) const;
  void add_ports(DeviceId device, const CableList& cables);

  const Fabric& fabric_;
  std::uint32_t nics_;
  std::vector<PortRange> device_ports_;
  std::vector<ProcessId> device_processes_;
  /// Each process's ports start at this number. The program's process comes first, and has none.
  std::vector<PortId> first_ports_{0, 0};
  std::vector<RegionId> regions_{0};
  std::vector<LinkId> links_;
  std::vector<DeviceId> port_devices_;
  IdVector<LinkId, PortId> link_ports_;
};

}  // namespace lightcone::packet
