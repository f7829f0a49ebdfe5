#pragma once

#include <map>
#include <vector>

#include "fabric/placement.hpp"
#include "study/design_point.hpp"

namespace lightcone {

/// The share of a transfer on each link, by the link's index.
using Shares = std::map<std::uint32_t, double>;

/// A fabric as vertices and hops, from which cable is plugged into what. It shares no code with the topologies.
/// Vertices are the NICs, and then the switches.
class PlainGraph {
 public:
  using Vertex = std::uint32_t;

  /// One link; through a circuit switch, two.
  struct Hop {
    Vertex from;
    Vertex to;
    std::uint32_t plane;
    std::vector<LinkId> links;
  };

  PlainGraph(const DesignPoint& design, const Placement& placement);

  std::size_t size() const { return hops_.size(); }
  const std::vector<Hop>& hops_from(Vertex vertex) const { return hops_[vertex]; }
  Vertex vertex_of(End end) const { return end.kind == End::nic ? end.index : inventory_.nics + end.index; }
  bool forwards(Vertex vertex) const { return inventory_.leaves.empty() || vertex >= inventory_.nics; }
  bool is_alive(const Hop& hop, const Health& health) const;

  /// The hops that carry some of these shares.
  std::vector<Hop> hops_in(const Shares& shares) const;

 private:
  void join(Vertex a, Vertex b, std::uint32_t plane, std::vector<LinkId> there, std::vector<LinkId> back);
  void join_cubes(const DesignPoint& design, const Placement& placement, SwitchId id);

  const Inventory& inventory_;
  std::vector<std::vector<Hop>> hops_;
};

/// Lists the shortest healthy paths between two vertices of one plane, one by one.
class ShortestPaths {
 public:
  using Vertex = PlainGraph::Vertex;

  ShortestPaths(const PlainGraph& graph, const Health& health, std::uint32_t plane, Vertex from, Vertex to);

  int count() const { return count_; }
  /// In hops, if there is a path.
  std::size_t length() const { return length_; }
  Shares even_shares() const;

 private:
  int count_ = 0;
  std::size_t length_ = 0;
  Shares crossings_;
};

}  // namespace lightcone
