#pragma once

#include <string>

#include "packets/network_task.hpp"

namespace lightcone::packet {

/// Roughly what a program asks of the packet model, if no packet is sent twice.
struct Work {
  double hops = 0;              // one packet over one link
  double paths = 0;             // that are kept
  double longest_transfer = 0;  // in packets, over all its uses

  /// For a program that runs after this one.
  void operator+=(const Work& next);
  Work repeated(int runs) const { return {hops * runs, paths, longest_transfer}; }

  /// On one core.
  Seconds time() const;
  std::string describe() const;
};

/// It routes only a few transfers of each pattern.
Work estimate_work(const NetworkTask& task, std::uint32_t mtu);

}  // namespace lightcone::packet
