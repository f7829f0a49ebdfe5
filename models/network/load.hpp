#pragma once

#include <vector>

#include "network/program.hpp"

namespace lightcone {

/// A routed pattern: how many transfers' worth of bytes one step puts on each link that it uses.
struct Load {
  std::vector<LinkSpan> spans;  // sorted and disjoint
  Seconds latency{};            // of one step
  Rate rate;                    // of each transfer, with the fabric to itself; zero if one has no path
};

Load route_pattern(const Program& program, PatternId id, const Router& router);

/// Time with the fabric to itself: steps × (latency + bytes / rate) + overhead.
inline Seconds uncontended_time(const Phase& phase, Rate rate, Seconds latency) {
  return phase.all_bytes() / rate + phase.delay(latency);
}

}  // namespace lightcone
