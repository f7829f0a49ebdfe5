#pragma once

#include "fabric/cluster.hpp"

namespace lightcone {

/// What a port draws and costs.
struct PortCost {
  Watts power;
  double price;
};

/// [costs]. Prices are in the currency of the media's.
struct Costs {
  /// Switch and NIC ports draw and cost in proportion to their rate, and their figures are for this one.
  static constexpr Rate port_rate{50e9};

  PortCost switch_port;
  PortCost nic_port;
  PortCost circuit_port;
  double fibre_price;   // a metre
  double repair_price;  // the labour for one fault
  double energy_price;  // a kWh
  double pue;
  Seconds life;
  Watts node_power;  // without NICs and optics
  std::uint32_t nodes_per_rack;
  std::uint32_t switches_per_rack;
};

Costs read_costs(const Settings& settings, const Cluster& cluster);

}  // namespace lightcone
