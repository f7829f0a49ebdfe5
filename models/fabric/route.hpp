#pragma once

#include <vector>

#include "fabric/ids.hpp"
#include "lightcone/time.hpp"

namespace lightcone {

/// Consecutive links of one region and tier, each of which carries the same share of some traffic.
struct LinkSpan {
  IdRange<LinkId> links;
  double share;
};

/// The way of one transfer through the fabric.
struct Route {
  bool exists = false;
  std::vector<LinkSpan> spans;   // in no order, and they may overlap
  std::vector<CableId> avoided;  // dead cables whose repair could change this route
  Seconds latency{};
  Seconds software{};  // its part of the latency
};

}  // namespace lightcone
