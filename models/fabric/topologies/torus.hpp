#pragma once

#include <array>

#include "fabric/blueprint.hpp"
#include "fabric/cluster.hpp"
#include "fabric/per_tier.hpp"
#include "fabric/topologies/graph_topology.hpp"

namespace lightcone {

/// A torus of GPUs in up to three dimensions, the first varying fastest. Each GPU has a link each way in each.
///
/// With circuit switches, GPUs are numbered cube by cube. A cube of 4×4×4 is a copper mesh, and each GPU on one of its
/// faces has a fibre to the switch for that place on that pair of faces. The switches join the job's cubes into a
/// torus of their own, the slice. Vertices are then places in the slice, and the placement says which cube fills each.
class Torus final : public GraphTopology {
 public:
  static constexpr std::uint32_t cube_side = 4;
  static constexpr std::uint32_t cube_gpus = cube_side * cube_side * cube_side;

  Torus(const Settings& fabric, const Cluster& cluster, const PerTier& rates, std::optional<std::uint64_t> job_gpus);

  std::shared_ptr<const Wiring> wiring() const override { return tabulate(blueprint()); }
  Blueprint blueprint() const;

  /// Makes one pass over the torus for each source, or a single pass where symmetry allows.
  bool spread_all_pairs(const Network& network, std::span<const PortShare> demands, Route& route) const override;
  PathEstimate path_estimate(std::uint32_t first, std::uint32_t last, double distance) const override;

  /// Routes in dimension order.
  Chooser static_choice(std::uint32_t /*to*/) const override { return Chooser::digits_of(0); }

  /// The tour snakes back and forth along each dimension.
  std::uint32_t tour_position(std::uint32_t port) const override;
  std::array<std::uint32_t, 3> coordinates_of(std::uint32_t port) const override { return point_of(port); }

 private:
  using Point = std::array<std::uint32_t, 3>;

  Vertex vertex_of(const Network& network, std::uint32_t port) const override;
  void minimal_hops(const Network& network, Vertex from, Vertex to, Hops& hops) const override;
  void all_hops(const Network* network, Vertex from, Hops& hops) const override;

  Point point_of(Vertex vertex) const;
  Vertex vertex_at(const Point& point) const;
  Hop hop_from(const Network* network, const Point& point, std::size_t dimension, Direction direction) const;
  RegionId region_of(std::uint32_t port) const;
  void add_cubes(Blueprint& blueprint) const;

  std::uint32_t ports_;
  bool switched_;
  Point sizes_{1, 1, 1};                 // the sizes of the torus, or of the slice
  std::vector<std::size_t> dimensions_;  // the dimensions that have more than one GPU
};

}  // namespace lightcone
