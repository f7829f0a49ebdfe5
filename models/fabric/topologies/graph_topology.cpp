#include "fabric/topologies/graph_topology.hpp"

#include <algorithm>
#include <memory_resource>
#include <ranges>
#include <unordered_map>

namespace lightcone {

bool GraphTopology::Way::end(bool found, double share) {
  if (!found) route_.spans.resize(first_);
  for (LinkSpan& span : std::span(route_.spans).subspan(first_)) span.share *= share;
  route_.latency = found ? std::max(before_, route_.latency) : before_;
  return found;
}

/// A breadth-first search, which counts the shortest paths to each vertex that it reaches. Each path counts as the
/// product of the weights of its hops.
class GraphTopology::Search {
 public:
  struct Visit {
    Vertex vertex;
    std::uint32_t hops;
    double paths;
    double onward = 0;  // paths from here to the target
  };

  /// Searches over the healthy minimal hops. If those do not reach `to`, it searches over all healthy hops.
  Search(const GraphTopology& graph, const Network& network, Vertex from, Vertex to, Route& route) {
    const auto weigh = [&](const Hop& hop) { return weight_of(network, hop, route); };
    run(from, to, [&](const Visit& here, Hops& hops) { graph.minimal_hops(network, here.vertex, to, hops); }, weigh);
    if (found()) return;
    // Searching the whole graph for a vertex whose own links are dead would be slow, and in vain.
    Hops last;
    graph.all_hops(&network, to, last);
    if (std::ranges::none_of(last, [&](const Hop& hop) { return weigh(hop) > 0; })) return;
    const auto any_hops = [&](const Visit& here, Hops& hops) { graph.onward_hops(&network, from, here.vertex, hops); };
    // Most detours are short, and a search for paths of a limited length visits few vertices.
    const std::optional<std::uint32_t> direct = graph.hops_between(from, to);
    for (const std::uint32_t extra : {2, 6}) {
      if (!direct) break;
      const auto near_hops = [&](const Visit& here, Hops& hops) {
        if (here.hops + *graph.hops_between(here.vertex, to) <= *direct + extra) any_hops(here, hops);
      };
      run(from, to, near_hops, weigh);
      if (found()) return;
    }
    run(from, to, any_hops, weigh);
  }

  /// Searches the whole graph, taking it to be healthy.
  Search(const GraphTopology& graph, Vertex from) {
    run(
        from, UINT32_MAX, [&](const Visit& here, Hops& hops) { graph.onward_hops(nullptr, from, here.vertex, hops); },
        [](const Hop&) { return 1.0; });
  }

  bool found() const { return target_.has_value(); }
  const std::vector<Visit>& visits() const { return visits_; }

  /// Adds every shortest path to a route. Each link gets the share of the paths that cross it.
  void spread(const Network& network, Route& route) {
    visits_[*target_].onward = 1;
    for (const Edge& edge : std::views::reverse(edges_)) {
      const double onward = edge.weight * visits_[edge.to].onward;
      visits_[edge.from].onward += onward;
      if (onward > 0) take(network, edge.hop, visits_[edge.from].paths * onward / visits_[*target_].paths, route);
    }
  }

  /// Adds one of the paths to a route, with a chance in proportion to its weight. It is drawn from its end backwards.
  void sample(const Network& network, std::uint64_t hash, Route& route) const {
    RandomStream random(hash, 0, 0);
    std::uint32_t at = *target_;
    double left = random.uniform() * visits_[at].paths * (1 - 1e-12);
    for (const Edge& edge : std::views::reverse(edges_)) {
      if (edge.to != at) continue;
      left -= edge.weight * visits_[edge.from].paths;
      if (left > 0) continue;
      take(network, edge.hop, 1, route);
      at = edge.from;
      left = random.uniform() * visits_[at].paths * (1 - 1e-12);
    }
  }

 private:
  struct Edge {
    /// `from` and `to` are indexes into `visits_`.
    std::uint32_t from;
    std::uint32_t to;
    Hop hop;
    double weight;
  };

  template <class ListHops, class Weigh>
  void run(Vertex from, Vertex to, ListHops list_hops, Weigh weigh) {
    std::pmr::monotonic_buffer_resource memory;
    std::pmr::unordered_map<Vertex, std::uint32_t> places({{from, 0}}, 64, &memory);
    visits_ = {{from, 0, 1}};
    edges_.clear();
    if (from == to) target_ = 0;
    Hops hops;
    for (std::uint32_t next = 0; next < visits_.size(); ++next) {
      const Visit here = visits_[next];
      if (target_ && here.hops == visits_[*target_].hops) return;
      hops.clear();
      list_hops(here, hops);
      for (const Hop& hop : hops) {
        const double weight = weigh(hop);
        if (weight == 0) continue;
        const auto [place, is_new] = places.try_emplace(hop.to, size32(visits_));
        if (is_new) visits_.push_back({hop.to, here.hops + 1, 0});
        if (visits_[place->second].hops != here.hops + 1) continue;
        visits_[place->second].paths += weight * here.paths;
        edges_.push_back({next, place->second, hop, weight});
        if (hop.to == to) target_ = place->second;
      }
    }
  }

  std::vector<Visit> visits_;
  std::vector<Edge> edges_;
  std::optional<std::uint32_t> target_;
};

std::vector<Reach> GraphTopology::reaches() const {
  std::vector<Reach> reaches;
  const Search search(*this, 0);
  for (const Search::Visit& visit : search.visits()) {
    if (visit.vertex > 0 && visit.vertex < facts_.usable_ports) reaches.push_back({visit.hops, visit.paths});
  }
  return reaches;
}

bool GraphTopology::spread(const Network& network, const Trip& trip, Route& route) const {
  const Vertex from = vertex_of(network, trip.from);
  const Vertex to = vertex_of(network, trip.to);
  Way all(route);
  int found = 0;
  const auto go_by = [&](Vertex waypoint) {
    Way way(route);
    found += way.end(spread_leg(network, from, waypoint, route) && spread_leg(network, waypoint, to, route), 1) ? 1 : 0;
  };
  std::ranges::for_each(waypoints(trip), go_by);
  go_by(to);
  return all.end(found > 0, trip.share / std::max(found, 1));
}

bool GraphTopology::pick(const Network& network, const Trip& trip, Chooser chooser, Route& route) const {
  const Vertex to = vertex_of(network, trip.to);
  const std::vector<Vertex> detours = waypoints(trip);
  const std::uint32_t choice = chooser.next(size32(detours) + 1);
  const Vertex waypoint = choice < detours.size() ? detours[choice] : to;
  Way way(route);
  return way.end(walk(network, vertex_of(network, trip.from), waypoint, chooser, route) &&
                     (waypoint == to || walk(network, waypoint, to, chooser, route)),
                 trip.share);
}

bool GraphTopology::pick_any(const Network& network, const Trip& trip, std::uint64_t hash, Route& route) const {
  Way way(route);
  const Search search(*this, network, vertex_of(network, trip.from), vertex_of(network, trip.to), route);
  if (search.found()) search.sample(network, hash, route);
  return way.end(search.found(), trip.share);
}

bool GraphTopology::spread_leg(const Network& network, Vertex from, Vertex to, Route& route) const {
  if (from == to || spread_minimal(network, from, to, route)) return true;
  Search search(*this, network, from, to, route);
  if (!search.found()) return false;
  const std::size_t before = route.spans.size();
  search.spread(network, route);
  if (!facts_.switch_tiers.empty() && !facts_.switch_tiers[0].passive) pool_spans(network, route.spans, before);
  return true;
}

bool GraphTopology::walk(const Network& network, Vertex from, Vertex to, Chooser& chooser, Route& route) const {
  for (Hops hops; from != to; hops.clear()) {
    minimal_hops(network, from, to, hops);
    if (hops.empty()) return false;
    const Hop& hop = hops[chooser.next(size32(hops))];
    if (weight_of(network, hop, route) == 0) return false;
    take(network, hop, 1, route);
    from = hop.to;
  }
  return true;
}

void GraphTopology::pool_spans(const Network& network, std::vector<LinkSpan>& spans, std::size_t first) const {
  const std::span<LinkSpan> single = std::span(spans).subspan(first);
  std::ranges::sort(single, {}, [](const LinkSpan& span) { return span.links.first; });
  std::size_t last = first;
  for (const LinkSpan& span : single.subspan(1)) {
    const CableId own{network.fabric.inventory().cable_of(span.links.first) - network.cable(0)};
    LinkSpan& pool = spans[last];
    if (pool.links[pool.links.count] == span.links.first && pool.share == span.share && bundle_of(own).first != own) {
      ++pool.links.count;
    } else {
      spans[++last] = span;
    }
  }
  spans.resize(last + 1);
}

}  // namespace lightcone
