#pragma once

#include <string>

#include "packets/messages.hpp"

namespace lightcone::packet {

/// A NIC or a switch. NICs come first.
using DeviceId = std::uint32_t;

/// The inventory as devices with ports, and the process of each. Processes are numbered region by region, ports
/// process by process, and a device's ports in the order of the links on which they send.
class PortMap {
 public:
  struct Ports {
    PortId first = 0;
    PortId end = 0;
  };

  explicit PortMap(const Fabric& fabric);

  const Fabric& fabric() const { return fabric_; }
  std::uint32_t ports() const { return size32(links_); }
  std::uint32_t devices() const { return size32(device_ports_); }
  ProcessId processes() const { return size32(regions_); }

  bool is_nic(DeviceId device) const { return device < nics_; }
  /// Of a device that is no NIC.
  const SwitchTier& switch_tier(DeviceId device) const;
  Ports ports_of(DeviceId device) const { return device_ports_[device]; }
  Ports ports_in(ProcessId process) const { return {first_ports_[process], first_ports_[process + 1]}; }
  ProcessId process_of(DeviceId device) const { return device_processes_[device]; }
  RegionId region_of(ProcessId process) const { return regions_[process]; }

  /// By port.
  const std::vector<LinkId>& links() const { return links_; }
  PortId port_of(LinkId link) const { return link_ports_[link]; }
  DeviceId device_of(PortId port) const { return port_devices_[port]; }
  PortId peer_of(PortId port) const { return port_of(reverse_of(links_[port])); }
  LinkId reverse_of(LinkId link) const { return {(link.index + (size32(link_ports_) / 2)) % size32(link_ports_)}; }
  std::uint32_t tier_of(PortId port) const;

  /// A link takes at least 10 ns here, since the least latency is the lookahead.
  Picoseconds latency_of(PortId port) const;
  Picoseconds least_latency() const;

  /// Such as "leaf/0 to node/2/nic/0".
  std::string name_of(PortId port) const;

 private:
  DeviceId device_at(End end) const { return end.kind == End::nic ? end.index : nics_ + end.index; }
  RegionId home_of(SwitchId id) const;
  void add_ports(DeviceId device, std::span<const CableId> cables);

  const Fabric& fabric_;
  std::uint32_t nics_;
  std::vector<Ports> device_ports_;
  std::vector<ProcessId> device_processes_;
  std::vector<PortId> first_ports_{0, 0};  // of each process; the conductor has none
  std::vector<RegionId> regions_{0};
  std::vector<LinkId> links_;
  std::vector<DeviceId> port_devices_;
  IdVector<LinkId, PortId> link_ports_;
};

}  // namespace lightcone::packet
