#include <algorithm>
#include <map>
#include <ranges>

#include "fabric/network.hpp"
#include "fabric/topologies/file_topology.hpp"

namespace lightcone {

/// Spreads traffic between all pairs of ports. Ports whose live cables lead to the same leaves form one group. All
/// traffic to a group is one flow along the shortest paths to it. At each switch that flow divides among the hops, in
/// proportion to the paths that each leads on to, weighted as in GraphTopology.
class FileTopology::AllPairs {
 public:
  AllPairs(const FileTopology& graph, const Network& network, Route& route)
      : graph_(graph),
        network_(network),
        route_(route),
        loads_(2 * std::size_t{graph.wiring_->cables()}),
        states_(graph.wiring_->switches()) {}

  bool spread(std::span<const PortShare> demands) {
    if (!sort_into_groups(demands)) return false;
    for (auto& [leaves, group] : groups_) {
      if (!spread_to(group)) return false;
    }
    for (const auto& [leaves, group] : groups_) load_own_cables(group);
    const std::size_t before = route_.spans.size();
    for (std::uint32_t link = 0; link < loads_.size(); ++link) {
      if (loads_[link] <= 0) continue;
      const Direction direction = link % 2 == 0 ? Direction::up : Direction::down;
      route_.spans.push_back({{network_.link(network_.cable(link / 2), direction), 1}, loads_[link]});
    }
    if (route_.spans.size() > before) graph_.pool_spans(network_, route_.spans, before);
    std::ranges::sort(route_.avoided);
    route_.avoided.erase(std::unique(route_.avoided.begin(), route_.avoided.end()), route_.avoided.end());
    return true;
  }

 private:
  struct Member {
    PortShare demand;
    std::vector<Hop> hops;  // the port's live hops, sorted by leaf
  };

  struct Group {
    std::vector<Member> members;
    double sends = 0;
    double gets = 0;
    // These have an entry for each of a member's hops. `up` is its load for each unit that the member sends, and `down`
    // is its load for each unit that the member gets.
    std::vector<double> up;
    std::vector<double> down;

    const std::vector<Hop>& hops() const { return members[0].hops; }
  };

  struct Edge {
    const Hop* hop;
    double weight;
  };

  struct State {
    /// The other members are valid only for traffic to this group.
    const Group* target = nullptr;
    double paths = 0;
    double flow = 0;
    Seconds latency{};  // the mean over its paths
    std::uint32_t first_edge = 0;
    std::uint32_t edges = 0;
  };

  State& state_of(Vertex vertex) { return states_[vertex - graph_.ports_]; }
  double& load_of(std::uint32_t cable, Direction direction) {
    return loads_[(2 * cable) + (direction == Direction::down ? 1 : 0)];
  }

  double weight_of(const Hop& hop) { return GraphTopology::weight_of(network_, hop, route_); }

  bool sort_into_groups(std::span<const PortShare> demands) {
    std::map<std::uint32_t, PortShare> by_owner;
    for (const PortShare& demand : demands) {
      PortShare& sum = by_owner[graph_.owners_[demand.port]];
      sum = {graph_.owners_[demand.port], sum.sends + demand.sends, sum.gets + demand.gets};
    }
    for (const auto& [port, demand] : by_owner) {
      Member member{demand, {}};
      std::ranges::copy_if(graph_.to_switches_[port], std::back_inserter(member.hops),
                           [&](const Hop& hop) { return weight_of(hop) > 0; });
      if (member.hops.empty()) return false;
      std::ranges::sort(member.hops, {}, [](const Hop& hop) { return std::pair(hop.to, hop.cable); });
      std::vector<Vertex> leaves;
      leaves.reserve(member.hops.size());
      for (const Hop& hop : member.hops) leaves.push_back(hop.to);
      Group& group = groups_[leaves];
      group.sends += demand.sends;
      group.gets += demand.gets;
      group.up.resize(leaves.size());
      group.down.resize(leaves.size());
      group.members.push_back(std::move(member));
    }
    return true;
  }

  /// Counts the healthy paths from a switch that keep getting nearer to the target.
  const State& explore(Vertex vertex, const Group& target, const LeafDistances& to_target) {
    State& state = state_of(vertex);
    if (state.target == &target) return state;
    state = {&target};
    const Distance distance = to_target.of(vertex);
    const auto take = [&](const Hop& hop, double paths, Seconds latency) {
      state.paths += paths;
      state.latency += paths * (latency + network_.latency(hop.tier, hop.cable));
    };
    boost::container::small_vector<Edge, 64> onward;
    for (const Hop& hop : distance == 0 ? std::span(target.hops()) : graph_.to_switches_[vertex]) {
      if (distance == 0 && hop.to == vertex) take(hop, 1, {});
      if (distance == 0 || to_target.of(hop.to) + 1 != distance) continue;
      const double weight = weight_of(hop);
      if (weight == 0) continue;
      const State& next = explore(hop.to, target, to_target);
      take(hop, weight * next.paths, next.latency);
      if (next.paths > 0) onward.push_back({&hop, weight});
    }
    if (state.paths > 0) state.latency /= state.paths;
    state.first_edge = size32(edges_);
    state.edges = size32(onward);
    edges_.insert(edges_.end(), onward.begin(), onward.end());
    order_.push_back(vertex);
    return state;
  }

  /// Adds the traffic from `source` to those of its leaves that are nearest to the target. Returns false if those have
  /// no healthy shortest path.
  bool inject(Group& source, const Group& target, const LeafDistances& to_target) {
    Distance nearest = unreachable;
    for (const Hop& hop : source.hops()) nearest = std::min(nearest, to_target.of(hop.to));
    double paths = 0;
    for (const Hop& hop : source.hops()) {
      if (to_target.of(hop.to) == nearest) paths += explore(hop.to, target, to_target).paths;
    }
    if (paths == 0) return false;
    Seconds latency{};
    for (std::size_t place = 0; place < source.hops().size(); ++place) {
      const Hop& hop = source.hops()[place];
      if (to_target.of(hop.to) != nearest) continue;
      State& state = state_of(hop.to);
      const double share = state.paths / paths;
      state.flow += source.sends * share;
      source.up[place] += target.gets * share;
      latency += share * (state.latency + network_.latency(hop.tier, hop.cable));
    }
    route_.latency = std::max(route_.latency, latency);
    return true;
  }

  /// Handles two groups between which faults have left only longer paths. The route of one pair of their ports stands
  /// for all.
  bool detour(Group& source, Group& target) {
    Route way;
    if (!graph_.spread(network_, {source.members[0].demand.port, target.members[0].demand.port, 1}, way)) return false;
    route_.avoided.insert(route_.avoided.end(), way.avoided.begin(), way.avoided.end());
    route_.latency = std::max(route_.latency, way.latency);
    const Inventory& inventory = network_.fabric.inventory();
    for (const auto& [links, share] : way.spans) {
      for (const LinkId link : links) {
        const std::uint32_t cable = inventory.cable_of(link) - network_.cable(0);
        const bool up = link == network_.link(inventory.cable_of(link), Direction::up);
        Group& end = up ? source : target;
        const std::size_t place = std::ranges::find(end.hops(), cable, &Hop::cable) - end.hops().begin();
        if (place == end.hops().size()) {
          load_of(cable, up ? Direction::up : Direction::down) += share * source.sends * target.gets;
        } else {
          (up ? end.up : end.down)[place] += share * (up ? target.gets : source.sends);
        }
      }
    }
    return true;
  }

  /// Spreads the traffic of all groups to one target. The switches' flows are for each unit that the target gets.
  bool spread_to(Group& target) {
    const LeafDistances to_target = graph_.distances_from(target.hops());
    order_.clear();
    edges_.clear();
    for (auto& [leaves, source] : groups_) {
      if (!inject(source, target, to_target) && !detour(source, target)) return false;
    }
    for (const Vertex vertex : std::views::reverse(order_)) {
      const State& state = state_of(vertex);
      for (const auto& [hop, weight] : std::span(edges_).subspan(state.first_edge, state.edges)) {
        State& next = state_of(hop->to);
        const double flow = state.flow * weight * next.paths / state.paths;
        next.flow += flow;
        load_of(hop->cable, hop->direction) += flow * target.gets;
      }
    }
    for (std::size_t place = 0; place < target.hops().size(); ++place) {
      const State& leaf = state_of(target.hops()[place].to);
      target.down[place] += leaf.flow / leaf.paths;
    }
    return true;
  }

  /// Loads the cables of a group's ports. What a port would send to itself stays off them.
  void load_own_cables(const Group& group) {
    for (const auto& [demand, hops] : group.members) {
      for (std::size_t place = 0; place < hops.size(); ++place) {
        const double own = demand.sends * demand.gets *
                           static_cast<double>(std::ranges::count(hops, hops[place].to, &Hop::to)) / paths_within(hops);
        load_of(hops[place].cable, Direction::up) += (demand.sends * group.up[place]) - own;
        load_of(hops[place].cable, Direction::down) += (demand.gets * group.down[place]) - own;
      }
    }
  }

  /// Counts the shortest paths between two ports of one group.
  static double paths_within(const std::vector<Hop>& hops) {
    double paths = 0;
    for (const Hop& hop : hops) paths += static_cast<double>(std::ranges::count(hops, hop.to, &Hop::to));
    return paths;
  }

  const FileTopology& graph_;
  const Network& network_;
  Route& route_;
  std::map<std::vector<Vertex>, Group> groups_;
  std::vector<double> loads_;  // has two entries for each cable: up and down
  std::vector<State> states_;  // has an entry for each switch
  /// Lists the switches explored for the present target, each after those that it leads to.
  std::vector<Vertex> order_;
  std::vector<Edge> edges_;
};

bool FileTopology::spread_all_pairs(const Network& network, std::span<const PortShare> demands, Route& route) const {
  return AllPairs(*this, network, route).spread(demands);
}

}  // namespace lightcone
