#include "plain_graph.hpp"

#include <algorithm>
#include <deque>

#include "shapes.hpp"

namespace lightcone {

PlainGraph::PlainGraph(const DesignPoint& design, const Placement& placement)
    : inventory_(design.fabric.inventory()), hops_(inventory_.nics + inventory_.switches.size()) {
  const bool circuits = inventory_.leaves.empty();
  for (const CableId id : inventory_.cables.ids()) {
    const Cable& cable = inventory_.cables[id];
    if (cable.lower.kind == End::scale_up_port || (circuits && cable.upper.kind == End::network_switch)) continue;
    join(vertex_of(cable.lower), vertex_of(cable.upper),
         cable.position.network / design.fabric.spec().networks_per_plane(), {inventory_.link(id, Direction::up)},
         {inventory_.link(id, Direction::down)});
  }
  if (!circuits) return;
  for (const SwitchId id : inventory_.switches.ids()) join_cubes(design, placement, id);
}

void PlainGraph::join(Vertex a, Vertex b, std::uint32_t plane, std::vector<LinkId> there, std::vector<LinkId> back) {
  hops_[a].push_back({a, b, plane, std::move(there)});
  hops_[b].push_back({b, a, plane, std::move(back)});
}

/// A circuit switch has fibres to both ends of one line of each cube. It joins the high end in each cube of the slice
/// to the low end in the next cube along that line.
void PlainGraph::join_cubes(const DesignPoint& design, const Placement& placement, SwitchId id) {
  std::map<std::uint32_t, std::map<Vertex, CableId>> fibres;  // by cube and GPU
  for (const CableId cable : inventory_.cables_of(id)) {
    const Vertex gpu = vertex_of(inventory_.cables[cable].lower);
    fibres[gpu / 64][gpu] = cable;
  }
  const auto& [first_cube, ends] = *fibres.begin();
  const std::size_t dimension =
      std::map<Vertex, std::size_t>{{3, 0}, {12, 1}, {48, 2}}.at(ends.rbegin()->first - ends.begin()->first);
  std::array sizes = torus_sizes(design);
  for (std::uint32_t& size : sizes) size /= 4;
  const std::uint32_t stride = std::array{1U, sizes[0], sizes[0] * sizes[1]}[dimension];
  const auto fibres_at = [&](std::uint32_t place) -> const auto& {
    return fibres.at(placement.host_of(GpuId{64 * (first_cube + place)}).index / 64);
  };
  const auto through = [&](CableId in, CableId out) {
    return std::vector{inventory_.link(in, Direction::up), inventory_.link(out, Direction::down)};
  };
  for (std::uint32_t place = 0; place < sizes[0] * sizes[1] * sizes[2]; ++place) {
    const std::uint32_t along = place / stride % sizes[dimension];
    const auto [high_gpu, high] = *fibres_at(place).rbegin();
    const auto [low_gpu, low] =
        *fibres_at(along + 1 < sizes[dimension] ? place + stride : place - (along * stride)).begin();
    join(high_gpu, low_gpu, 0, through(high, low), through(low, high));
  }
}

bool PlainGraph::is_alive(const Hop& hop, const Health& health) const {
  return std::ranges::all_of(hop.links, [&](LinkId link) { return health.alive(inventory_.cable_of(link)); });
}

std::vector<PlainGraph::Hop> PlainGraph::hops_in(const Shares& shares) const {
  std::vector<Hop> used;
  for (const auto& [link, share] : shares) {
    if (inventory_.is_scale_up({link})) continue;
    const Cable& cable = inventory_.cables[inventory_.cable_of({link})];
    for (const End end : {cable.lower, cable.upper}) {
      for (const Hop& hop : hops_[vertex_of(end)]) {
        if (hop.links.front().index == link) used.push_back(hop);
      }
    }
  }
  return used;
}

ShortestPaths::ShortestPaths(const PlainGraph& graph, const Health& health, std::uint32_t plane, Vertex from,
                             Vertex to) {
  const auto is_open = [&](const PlainGraph::Hop& hop) { return hop.plane == plane && graph.is_alive(hop, health); };
  std::vector<std::size_t> distances(graph.size(), SIZE_MAX);
  distances[to] = 0;
  for (std::deque queue{to}; !queue.empty() && distances[from] == SIZE_MAX; queue.pop_front()) {
    for (const PlainGraph::Hop& hop : graph.hops_from(queue.front())) {
      if (distances[hop.to] != SIZE_MAX || !is_open(hop) || (hop.to != from && !graph.forwards(hop.to))) continue;
      distances[hop.to] = distances[hop.from] + 1;
      queue.push_back(hop.to);
    }
  }
  length_ = distances[from];
  const std::function<int(Vertex)> follow = [&](Vertex vertex) {
    int paths = vertex == to ? 1 : 0;
    for (const PlainGraph::Hop& hop : graph.hops_from(vertex)) {
      if (distances[hop.to] >= distances[vertex] || !is_open(hop)) continue;
      const int onward = follow(hop.to);
      for (const LinkId link : hop.links) crossings_[link.index] += onward;
      paths += onward;
    }
    return paths;
  };
  if (length_ != SIZE_MAX) count_ = follow(from);
}

Shares ShortestPaths::even_shares() const {
  Shares shares = crossings_;
  for (auto& [link, share] : shares) share /= count_;
  return shares;
}

}  // namespace lightcone
