#pragma once

#include "fabric/topologies/graph_topology.hpp"
#include "fabric/topologies/switch_ports.hpp"

namespace lightcone {

/// Dragonfly+ (Shpiner et al., HiPINEB 2017): groups of leaves and spines, in which every leaf reaches every spine,
/// with the same number of global cables between each two groups. A group is a region.
///
/// Vertices are the ports, then the leaves, then the spines. Cables are the ports', the leaves' uplinks, and the global
/// ones by pair of groups. A group's global cables go to the other groups in turn, and are dealt round its spines.
class DragonflyPlus final : public GraphTopology {
 public:
  DragonflyPlus(const Settings& fabric, const SwitchPorts& ports, const Hosts& hosts);

  std::shared_ptr<const NetworkWiring> wiring() const override;
  /// A link bundle is a leaf's uplinks, or the cables between two groups.
  IdRange<CableId> bundle_of(CableId cable) const override;

 private:
  class Parts;

  bool spread_minimal(const Network& network, Vertex from, Vertex to, Route& route) const override;
  bool walk(const Network& network, Vertex from, Vertex to, Chooser& chooser, Route& route) const override;
  /// Does what `spread_minimal` does, between two leaves.
  bool spread_between(const Network& network, std::uint32_t from, std::uint32_t to, Route& route) const;
  void minimal_hops(const Network& network, Vertex from, Vertex to, Hops& hops) const override;
  void all_hops(const Network* network, Vertex from, Hops& hops) const override;

  /// Returns a leaf in each of some other groups, as in Valiant's routing.
  std::vector<Vertex> waypoints(const Trip& trip) const override;

  /// Returns the leaf that a vertex is, or that it hangs from.
  std::uint32_t leaf_of(Vertex vertex) const { return vertex < ports_ ? vertex / leaf_ports_ : vertex - ports_; }
  Vertex leaf_vertex(std::uint32_t leaf) const { return ports_ + leaf; }
  Vertex spine_vertex(std::uint32_t group, std::uint32_t spine) const {
    return ports_ + leaves_ + (group * spines_) + spine;
  }
  std::uint32_t leaves_in(std::uint32_t group) const {
    return std::min(group_leaves_, leaves_ - (group * group_leaves_));
  }

  /// Returns the place, among a group's global cables, of its first cable to the group `other`.
  std::uint32_t first_global(std::uint32_t group, std::uint32_t other) const {
    return (other + groups_ - group - 1) % groups_ * between_groups_;
  }

  Hop port_hop(std::uint32_t port, Direction direction) const;
  Hop local_hop(std::uint32_t leaf, std::uint32_t spine, Direction direction) const;
  Hop global_hop(std::uint32_t group, std::uint32_t place) const;

  std::uint32_t ports_;
  std::uint32_t leaf_ports_;
  std::uint32_t leaves_;
  std::uint32_t group_leaves_;
  std::uint32_t spines_;  // the spines of one group
  std::uint32_t groups_;
  std::uint32_t between_groups_;  // the cables between two groups
  std::uint32_t non_minimal_routes_;
};

}  // namespace lightcone
