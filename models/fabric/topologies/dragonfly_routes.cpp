// Routes the minimal paths of a dragonfly+ by arithmetic. Two leaves of one group have a path through each spine, and
// leaves of two groups have one through each global cable between those.

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "fabric/topologies/dragonfly.hpp"

namespace lightcone {
namespace {

using Hop = GraphTopology::Hop;
using Weights = boost::container::small_vector<double, 64>;

/// The cables of one link bundle in one direction, with the weight of the paths that cross each.
class Bundle {
 public:
  Bundle(const Network& network, const Hop& first, std::uint32_t cables)
      : network_(network), first_(first), loads_(cables) {}

  double weight(std::uint32_t place, Route& route) const {
    const CableId cable = network_.cable(first_.cable + place);
    const double weight = network_.weight(cable);
    if (weight < 1) route.avoided.push_back(cable);
    return weight;
  }

  void load(std::uint32_t place, double weight) { loads_[place] += weight; }

  /// Adds one span for each run of cables with the same load. All paths together weigh `total`.
  void add_to(Route& route, double total) const {
    const LinkId first = network_.link(network_.cable(first_.cable), first_.direction);
    for (std::uint32_t place = 0; place < loads_.size(); ++place) {
      if (loads_[place] == 0) continue;
      if (place > 0 && loads_[place] == loads_[place - 1]) {
        ++route.spans.back().links.count;
      } else {
        route.spans.push_back({{first + place, 1}, loads_[place] / total});
      }
    }
    route.latency += network_.latency(first_.tier);
  }

 private:
  const Network& network_;
  Hop first_;
  Weights loads_;
};

}  // namespace

bool DragonflyPlus::spread_minimal(const Network& network, Vertex from, Vertex to, Route& route) const {
  const Hop first = port_hop(from, Direction::up);
  const Hop last = port_hop(to, Direction::down);
  if (from < ports_ && weight_of(network, first, route) == 0) return false;
  if (to < ports_ && weight_of(network, last, route) == 0) return false;
  if (leaf_of(from) != leaf_of(to) && !spread_between(network, leaf_of(from), leaf_of(to), route)) return false;
  if (from < ports_) take(network, first, 1, route);
  if (to < ports_) take(network, last, 1, route);
  return true;
}

bool DragonflyPlus::spread_between(const Network& network, std::uint32_t from, std::uint32_t to, Route& route) const {
  const std::uint32_t here = from / group_leaves_;
  const std::uint32_t there = to / group_leaves_;
  const bool is_local = here == there;
  Bundle up(network, local_hop(from, 0, Direction::up), spines_);
  Bundle down(network, local_hop(to, 0, Direction::down), spines_);
  Bundle across(network, is_local ? Hop{} : global_hop(here, first_global(here, there)),
                is_local ? 0 : between_groups_);
  std::uint32_t leaving = is_local ? 0 : first_global(here, there) % spines_;
  std::uint32_t arriving = is_local ? 0 : first_global(there, here) % spines_;
  double total = 0;
  for (std::uint32_t path = 0; path < (is_local ? spines_ : between_groups_); ++path) {
    const double weight =
        up.weight(leaving, route) * down.weight(arriving, route) * (is_local ? 1 : across.weight(path, route));
    up.load(leaving, weight);
    down.load(arriving, weight);
    if (!is_local) across.load(path, weight);
    total += weight;
    if (++leaving == spines_) leaving = 0;
    if (++arriving == spines_) arriving = 0;
  }
  if (total == 0) return false;
  up.add_to(route, total);
  if (!is_local) across.add_to(route, total);
  down.add_to(route, total);
  return true;
}

/// A flow makes a choice at every vertex, even where it has only one hop to choose from.
bool DragonflyPlus::walk(const Network& network, Vertex from, Vertex to, Chooser& chooser, Route& route) const {
  const auto go = [&](const Hop& hop) {
    take(network, hop, 1, route);
    return weight_of(network, hop, route) > 0;
  };
  const auto go_only = [&](const Hop& hop) {
    chooser.next(1);
    return go(hop);
  };
  if (from == to) return true;
  if (from < ports_ && !go_only(port_hop(from, Direction::up))) return false;
  if (leaf_of(from) != leaf_of(to)) {
    const std::uint32_t here = leaf_of(from) / group_leaves_;
    const std::uint32_t there = leaf_of(to) / group_leaves_;
    const std::uint32_t first = here == there ? 0 : first_global(here, there);
    const std::uint32_t choice = chooser.next(here == there ? spines_ : std::min(spines_, between_groups_));
    std::uint32_t spine = (first + choice) % spines_;
    if (!go(local_hop(leaf_of(from), spine, Direction::up))) return false;
    if (here != there) {
      const std::uint32_t cable = choice + (spines_ * chooser.next(ceil_div(between_groups_ - choice, spines_)));
      if (!go(global_hop(here, first + cable))) return false;
      spine = (first_global(there, here) + cable) % spines_;
    }
    if (!go_only(local_hop(leaf_of(to), spine, Direction::down))) return false;
  }
  return to >= ports_ || go_only(port_hop(to, Direction::down));
}

}  // namespace lightcone
