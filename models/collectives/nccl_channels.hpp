// Finds the channels that NCCL would lay through a group's domains, and the rates that it would expect of them. NCCL
// searches a graph of the node for them (graph/search.cc). Here all GPUs of a domain are alike, so counting is enough.

#pragma once

#include "collectives/group_shape.hpp"

namespace lightcone {

/// The parallel rings or trees of one algorithm. The rates are those of one channel in GB/s, as in NCCL's source.
struct NcclChannels {
  double count = 0;
  /// NCCL calls these two bwIntra and bwInter.
  double within = 0;
  double across = 0;
};

struct NcclGraphs {
  /// The group's transport must have one of NCCL's tunings.
  explicit NcclGraphs(const GroupShape& shape);

  NcclChannels ring;
  NcclChannels tree;
  /// For a reduction in NVSwitch, a channel is a GPU that leads one slice of the buffer.
  NcclChannels nvls;
};

}  // namespace lightcone
