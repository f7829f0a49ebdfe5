#pragma once

#include "fabric/ids.hpp"

namespace lightcone {

/// Says where a cable or switch sits. If two designs both have the part, it has the same position in both.
struct Position {
  std::uint32_t index = 0;  // counts the parts of this tier in this network
  std::uint16_t site = 0;
  std::uint16_t network : 11 = 0;  // counts the networks of this site
  std::uint16_t tier : 5 = 0;
};

/// What one end of a cable is plugged into.
struct End {
  enum Kind : std::uint32_t { nic, network_switch, scale_up_port, other_host };

  Kind kind : 2;
  std::uint32_t index : 30;  // the index of a NIC, a switch or a GPU

  friend bool operator==(End, End) = default;
};

struct Cable {
  Position position;
  RegionId region;
  End lower;
  End upper;
};

struct Switch {
  Position position;
  RegionId region;
  /// These are the cables that lead from this switch up to another tier.
  IdRange<CableId> uplinks;
};

/// A piece of optics at one end of one or more cables. If it fails, all those cables go down.
struct Transceiver {
  enum class Kind : std::uint8_t { module, engine, laser };

  Kind kind;
  /// This is set if it sits at the upper end of its first cable.
  bool upper;
};

/// Up is from a cable's lower end to its upper end.
enum class Direction : std::uint8_t { up, down };

/// Returns the link for one direction of a cable. Links are numbered in this order: all `cables` going up, all going
/// down, and then the scale-up ports.
constexpr LinkId link_of(CableId cable, Direction direction, std::uint32_t cables) {
  return {cable.index + (direction == Direction::down ? cables : 0)};
}

}  // namespace lightcone
