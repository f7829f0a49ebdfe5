#pragma once

#include "fabric/import/survey.hpp"

namespace lightcone {

/// Which of the nodes' NICs each link belongs to. A port is a node's number times the NICs of a node, plus the NIC's.
struct NicSlots {
  static constexpr std::uint32_t no_port = UINT32_MAX;

  std::vector<std::uint32_t> link_ports;
  std::vector<std::uint32_t> owners;  // of each port: itself, or if it has no link, the neighbour whose links it shares
};

/// A node's links are dealt to its NICs in the order of their adapters' names. One that has too few links keeps each on
/// the rail that whole nodes give to that adapter's name, or to that switch.
NicSlots fill_nic_slots(const Survey& survey, std::uint32_t nics_per_node);

}  // namespace lightcone
