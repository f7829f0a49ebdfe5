// Works out what each link of a box of a torus carries, when all pairs of its places exchange traffic.

#pragma once

#include <optional>
#include <vector>

#include "fabric/topologies/torus_geometry.hpp"

namespace lightcone::torus {

/// A place has a hop in each of six ways: up and down the first axis, then the second, and then the third. Hops are
/// numbered place by place.
inline constexpr std::uint32_t ways = 6;

/// A box of places. It wraps round the axes that it fills.
struct Box {
  Point sizes;
  std::array<bool, 3> wraps;

  std::uint32_t places() const { return static_cast<std::uint32_t>(volume(sizes)); }

  /// Returns the place that a hop leads to. A hop that would leave the box leads back to its start.
  std::uint32_t end_of(Point point, std::uint32_t way) const {
    const std::uint32_t axis = way / 2;
    const bool up = way % 2 == 0;
    if (wraps[axis] || point[axis] != (up ? sizes[axis] - 1 : 0))
      point[axis] = next_place(point[axis], sizes[axis], up);
    return flatten(point, sizes);
  }
};

/// The traffic from one place to another is the first's `sends` times the second's `gets`.
struct BoxTraffic {
  /// It starts with no traffic, and with healthy hops that take no time.
  explicit BoxTraffic(const Box& given);

  Box box;
  std::vector<double> sends;
  std::vector<double> gets;
  /// These have an entry for each hop. A weight is 1 for a healthy hop, and 0 for a dead one.
  std::vector<std::uint32_t> ends;
  std::vector<float> weights;
  std::vector<double> latencies;
};

struct BoxFlows {
  /// This has an entry for each hop.
  std::vector<double> flows;
  /// This is the longest latency between two places, as a mean over their paths.
  double longest = 0;
};

/// Spreads each pair over all its live shortest paths, each of which counts as the product of its hops' weights. That
/// takes a pass over the box for each sender. Returns nothing if a pair has no path.
std::optional<BoxFlows> exact_flows(const BoxTraffic& traffic);

/// Returns the longest latency from a place to any that gets traffic, or nothing if one of those is out of reach.
std::optional<double> longest_from(std::uint32_t place, const BoxTraffic& traffic);

/// Approximates the flows of `exact_flows` in a few passes, and gives just those for even traffic on a whole, healthy
/// torus. All pairs must have a path. Returns nothing if some cut through the box has lost over half of its capacity,
/// since traffic may then go the other way round.
std::optional<std::vector<double>> approximate_flows(const BoxTraffic& traffic);

}  // namespace lightcone::torus
