#pragma once

#include <array>
#include <boost/container/static_vector.hpp>
#include <optional>

#include "fabric/cluster.hpp"
#include "fabric/per_tier.hpp"
#include "fabric/topologies/graph_topology.hpp"
#include "fabric/topologies/torus_geometry.hpp"

namespace lightcone {

/// A torus of GPUs in up to three dimensions, the first varying fastest. Each GPU has a link each way in each.
///
/// With circuit switches, GPUs are numbered cube by cube. A cube of 4×4×4 is a copper mesh, and each GPU on one of its
/// faces has a fibre to the switch for that place on that pair of faces. The switches join the job's cubes into a
/// torus of their own, the slice. Vertices are then places in the slice, and the placement says which cube fills each.
class Torus final : public GraphTopology {
 public:
  Torus(const Settings& fabric, const Cluster& cluster, const PerTier& rates, std::optional<std::uint64_t> job_gpus);

  std::shared_ptr<const NetworkWiring> wiring() const override;

  /// Two GPUs on one line have a single shortest path, unless they lie half a ring apart.
  bool pick_only(const Network& network, const Trip& trip, Route& route) const override;
  /// The result is exact for a few thousand GPUs, and approximate for more.
  bool spread_all_pairs(const Network& network, std::span<const PortShare> demands, Route& route) const override;
  PathEstimate path_estimate(std::uint32_t first, std::uint32_t last, double distance) const override;

  /// Routes in dimension order.
  Chooser static_choice(std::uint32_t /*to*/) const override { return Chooser::digits_of(0); }

  /// The tour snakes back and forth along each dimension.
  std::uint32_t tour_position(std::uint32_t port) const override;
  std::array<std::uint32_t, 3> coordinates_of(std::uint32_t port) const override { return point_of(port); }
  /// Without circuit switches, it counts the links of a shortest path.
  std::uint32_t distance(std::uint32_t from, std::uint32_t to) const override;

 private:
  using Point = torus::Point;
  class AllPairs;

  /// A straight run of hops.
  struct Leg {
    std::size_t axis;
    Direction direction;
    std::uint32_t hops;
  };
  /// There is one leg for each axis, which may have no hops.
  using Legs = std::array<Leg, 3>;
  using NearerLegs = boost::container::static_vector<Leg, 6>;

  Vertex vertex_of(const Network& network, std::uint32_t port) const override;
  void minimal_hops(const Network& network, Vertex from, Vertex to, Hops& hops) const override;
  void all_hops(const Network* network, Vertex from, Hops& hops) const override;
  std::optional<std::uint32_t> hops_between(Vertex from, Vertex to) const override;
  bool spread_minimal(const Network& network, Vertex from, Vertex to, Route& route) const override;
  bool walk(const Network& network, Vertex from, Vertex to, Chooser& chooser, Route& route) const override;

  /// Returns the legs that all shortest paths are made of, or nothing if the places lie half a ring apart.
  std::optional<Legs> legs_between(const Point& from, const Point& to) const;
  /// Returns the one shortest path between two places, if it is straight.
  std::optional<Leg> line_between(const Point& from, const Point& to) const;
  /// Returns the single hops that bring `to` nearer.
  NearerLegs nearer_legs(const Point& from, const Point& to) const;

  /// Adds a `share` of a path to a route, and returns the least weight of its hops.
  double follow(const Network& network, Point point, std::span<const Leg> legs, double share, Route& route) const;
  /// Adds the part of a trip that leaves a slow line for the faster lines beside it, and returns that part. The line
  /// keeps as much as its `speed` is of the fastest one's.
  double sidestep(const Network& network, const Point& from, const Leg& line, double speed, Route& route) const;
  bool spread_over_box(const Network& network, const Point& from, const Legs& legs, Route& route) const;

  Point point_of(Vertex vertex) const;
  Vertex vertex_at(const Point& point) const;
  Hop hop_from(const Network* network, const Point& point, std::size_t dimension, Direction direction) const {
    if (switched_) return hop_in_slice(network, point, dimension, direction);
    const bool up = direction == Direction::up;
    const Vertex from = torus::flatten(point, sizes_);
    const Vertex to =
        from + ((torus::next_place(point[dimension], sizes_[dimension], up) - point[dimension]) * strides_[dimension]);
    return {to, first_cables_[dimension] + (up ? from : to), direction, 0};
  }
  Hop hop_in_slice(const Network* network, const Point& point, std::size_t dimension, Direction direction) const;

  std::uint32_t ports_;
  bool switched_;
  Point sizes_{1, 1, 1};                 // the sizes of the torus, or of the slice
  std::vector<std::size_t> dimensions_;  // the dimensions that have more than one GPU
  /// Without circuit switches, these give how far apart the numbers of neighbours are, and the first cable, on each
  /// axis.
  Point strides_{};
  Point first_cables_{};
};

}  // namespace lightcone
