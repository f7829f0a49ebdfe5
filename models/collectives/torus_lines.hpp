// Finds the lines of a torus along which a group's ranks can pass data to each other.
#pragma once

#include <vector>

#include "collectives/operation.hpp"
#include "fabric/fabric.hpp"

namespace lightcone {

/// Two or more ranks of a group whose places differ along only one axis.
struct TorusLine {
  /// Returns how many links' worth a rank can receive along the line. It assumes that the GPUs between the ranks, which
  /// belong to other groups, send likewise.
  double capacity() const { return (closed ? 2.0 : 1.0) / stride; }
  /// Returns the number of transfers that it takes to reach all ranks of the line.
  std::uint32_t hops() const { return closed ? size32(ranks) / 2 : size32(ranks) - 1; }

  /// The ranks are in the order of their places.
  std::vector<std::uint32_t> ranks;
  std::uint32_t axis = 0;
  /// Neighbours in the line are usually this many links apart. A few may be further, as where spares lie between.
  std::uint32_t stride = 0;
  /// This is set if the last rank is a neighbour of the first, round the back of the torus.
  bool closed = false;
};

struct TorusLines {
  /// There are none if the fabric is no torus, or if the group is too scattered for its lines to join it well.
  std::vector<TorusLine> lines;
  /// Gives, for each rank, the sum of the capacities of its lines.
  std::vector<double> capacities;
};

TorusLines torus_lines_of(const Fabric& fabric, const Group& group);

}  // namespace lightcone
