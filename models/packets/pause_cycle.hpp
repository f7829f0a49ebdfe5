#pragma once

#include "packets/messages.hpp"

namespace lightcone::packet {

/// Packets that one port sent lie in the queue of the next, and so hold the first back.
struct Wait {
  std::uint32_t priority;
  PortId port;
  PortId next;

  friend auto operator<=>(const Wait&, const Wait&) = default;
};

/// Ports of which each waits for the next, and the last for the first. `waits` are all those of a fabric in which
/// nothing moves any more, so each queue that they name is held back by another. Empty if there are none.
std::vector<PortId> find_cycle(std::vector<Wait> waits);

}  // namespace lightcone::packet
