// Keeps the counts and runs the searches that tell which nodes are doubtful.

#include "step/sampling/doubtful_nodes.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace lightcone {
namespace {

/// This is half of the lines that cross one face of a cube.
constexpr int most_cube_losses = 8;

/// Adds `change` to a count. Returns 1 if that brings it up to `limit`, -1 if it takes it below, and otherwise 0.
int crossing(int& count, int change, double limit) {
  const bool had_reached = count >= limit;
  count += change;
  return (count >= limit ? 1 : 0) - (had_reached ? 1 : 0);
}

}  // namespace

IdRange<NodeId> users_of_nics(NodeId node, const Fabric& fabric) {
  if (!fabric.spec().rails_apart()) return {node, 1};
  const Cluster& cluster = fabric.cluster();
  const IdRange<NodeId> site = cluster.nodes_of(cluster.site_of(node));
  const std::uint32_t size = ceil_div(cluster.scale_up_gpus, cluster.gpus_per_node);
  const std::uint32_t first = (node - site.first) / size * size;
  return {site[first], std::min(size, site.count - first)};
}

std::optional<NodeId> owner_of(CableId cable, const Fabric& fabric) {
  const End lower = fabric.inventory().cables[cable].lower;
  if (lower.kind == End::scale_up_port) return fabric.cluster().node_of({lower.index});
  if (lower.kind == End::nic && fabric.topology().facts().has_leaves) return fabric.node_of({lower.index});
  return std::nullopt;
}

DoubtfulNodes::DoubtfulNodes(const Fabric& fabric)
    : fabric_(fabric),
      inventory_(fabric.inventory()),
      vertex_kind_(fabric.topology().facts().has_leaves ? End::network_switch : End::nic),
      is_dead_(inventory_.cables.size()),
      dead_cables_(fabric.cluster().nodes()),
      damage_(fabric.cluster().nodes()),
      is_cut_off_(vertex_kind_ == End::nic ? inventory_.nics : inventory_.switches.size()),
      reached_by_(is_cut_off_.size()) {}

void DoubtfulNodes::update(CableId cable, const Health& health, std::vector<NodeId>& changed) {
  const bool dies = !health.alive(cable);
  if (is_dead_[cable.index] == dies) return;
  is_dead_[cable.index] = dies;
  const int change = dies ? 1 : -1;
  const End lower = inventory_.cables[cable].lower;
  const End upper = inventory_.cables[cable].upper;
  if (lower.kind == End::other_host) return;
  if (const std::optional<NodeId> owner = owner_of(cable, fabric_)) {
    doubt(*owner, dead_cables_, change);
  } else if (fabric_.topology().facts().routes_up_and_down) {
    count_in_bundle(cable, change);
  } else if (upper.kind != vertex_kind_) {
    count_in_cube(fabric_.node_of({lower.index}), change);
  } else if (dies) {
    if (!is_cut_off_[lower.index]) search_round(lower.index, upper.index);
  } else if (is_cut_off_[lower.index] != is_cut_off_[upper.index]) {
    rejoin(is_cut_off_[lower.index] ? lower.index : upper.index);
  }
  changed.insert(changed.end(), changed_.begin(), changed_.end());
  changed_.clear();
}

bool DoubtfulNodes::may_split_slice(std::uint32_t site, const Placement& placement) const {
  const NodeId first = fabric_.cluster().nodes_of(site).first;
  const auto is_damaged_in_slice = [&](const std::pair<const NodeId, int>& cube) {
    if (cube.second < most_cube_losses) return false;
    const std::optional<NodeId> home = placement.home_of(cube.first);
    return home && *home - first < fabric_.usable_nodes();
  };
  return std::ranges::count_if(cube_losses_, is_damaged_in_slice) > 1;
}

void DoubtfulNodes::count_in_bundle(CableId cable, int change) {
  const IdRange<CableId> bundle = fabric_.bundle_of(cable);
  const double levels = size32(fabric_.topology().facts().switch_tiers) - 1;
  // Every switch of a block leads down to all of the block's nodes.
  if (const int crossed = crossing(bundle_losses_[bundle.first], change, bundle.count / (2 * levels)); crossed != 0)
    doubt_below({inventory_.cables[cable].lower.index}, crossed);
}

void DoubtfulNodes::count_in_cube(NodeId node, int change) {
  const std::uint32_t size = fabric_.swapped_nodes();
  const IdRange<NodeId> cube{{node.index / size * size}, size};
  const int crossed = crossing(cube_losses_[cube.first], change, most_cube_losses);
  if (cube_losses_[cube.first] == 0) cube_losses_.erase(cube.first);
  if (crossed == 0) return;
  for (const NodeId member : cube) doubt(member, damage_, crossed);
}

void DoubtfulNodes::doubt(NodeId node, IdVector<NodeId, int>& counts, int change) {
  for (const NodeId user : users_of_nics(node, fabric_)) {
    counts[user] += change;
    changed_.push_back(user);
  }
}

void DoubtfulNodes::doubt_below(SwitchId top, int change) {
  for (const CableId id : inventory_.cables_of(top)) {
    const End lower = inventory_.cables[id].lower;
    if (lower.kind == End::nic) {
      doubt(fabric_.node_of({lower.index}), damage_, change);
    } else if (lower.kind == End::network_switch && lower.index != top.index &&
               fabric_.topology().facts().routes_up_and_down) {
      doubt_below({lower.index}, change);
    }
  }
}

template <class Visit>
void DoubtfulNodes::for_each_neighbour(Vertex vertex, Visit visit) const {
  const bool is_nic = vertex_kind_ == End::nic;
  for (const CableId id : is_nic ? inventory_.cables_of(NicId{vertex}) : inventory_.cables_of(SwitchId{vertex})) {
    const Cable& cable = inventory_.cables[id];
    if (is_dead_[id.index] || cable.lower.kind != vertex_kind_ || cable.upper.kind != vertex_kind_) continue;
    visit(cable.lower.index == vertex ? cable.upper.index : cable.lower.index);
  }
}

/// The two searches take turns, so the work is bounded by the size of the smaller side.
void DoubtfulNodes::search_round(Vertex one, Vertex other) {
  struct Side {
    std::uint32_t number;
    std::vector<Vertex> reached;
    std::size_t next = 0;
  };
  std::array sides{Side{searches_ + 1, {one}}, Side{searches_ + 2, {other}}};
  reached_by_[one] = ++searches_;
  reached_by_[other] = ++searches_;
  bool have_met = one == other;
  for (std::size_t turn = 0; !have_met; turn = 1 - turn) {
    Side& side = sides[turn];
    if (side.next == side.reached.size()) {
      for (const Vertex vertex : side.reached) set_cut_off(vertex, true);
      return;
    }
    for_each_neighbour(side.reached[side.next++], [&](Vertex neighbour) {
      have_met |= reached_by_[neighbour] == sides[1 - turn].number;
      if (std::exchange(reached_by_[neighbour], side.number) != side.number) side.reached.push_back(neighbour);
    });
  }
}

void DoubtfulNodes::rejoin(Vertex first) {
  set_cut_off(first, false);
  for (std::vector<Vertex> front{first}; !front.empty();) {
    const Vertex vertex = front.back();
    front.pop_back();
    for_each_neighbour(vertex, [&](Vertex neighbour) {
      if (!is_cut_off_[neighbour]) return;
      set_cut_off(neighbour, false);
      front.push_back(neighbour);
    });
  }
}

void DoubtfulNodes::set_cut_off(Vertex vertex, bool is_cut_off) {
  is_cut_off_[vertex] = is_cut_off;
  const int change = is_cut_off ? 1 : -1;
  if (vertex_kind_ == End::network_switch) {
    doubt_below({vertex}, change);
    return;
  }
  doubt(fabric_.node_of({vertex}), damage_, change);
  if (fabric_.topology().facts().swapped_ports > 0) count_in_cube(fabric_.node_of({vertex}), change);
}

}  // namespace lightcone
