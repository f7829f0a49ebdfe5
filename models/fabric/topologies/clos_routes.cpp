#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <utility>

#include "fabric/network.hpp"
#include "fabric/topologies/clos.hpp"

namespace lightcone {
namespace {

constexpr std::array both_ways{Direction::up, Direction::down};

/// Holds one value for a path's way up from its source, and one for its way down to its destination.
template <class T>
struct BothEnds {
  T up;
  T down;

  const T& operator[](Direction direction) const { return direction == Direction::up ? up : down; }
};

}  // namespace

/// What all shortest paths between two NICs have in common: the NICs' cables, and the uplinks of both ends' blocks at
/// each level. A path takes one uplink position at each level on its way up. It comes down through the same positions
/// of the other end's blocks, or through their twins.
struct Clos::Climb {
  BothEnds<CableId> nics;
  boost::container::small_vector<BothEnds<IdRange<CableId>>, 4> levels;
  Seconds latency;
};

struct Clos::TopWays : BothEnds<std::vector<std::uint32_t>> {};

/// Counts the live paths through each link. A path across a slow cable counts only in part (see `Network::weight`). It
/// looks closely only at positions that lead to such a cable, or to a dead one.
class Clos::Spreader {
 public:
  Spreader(const Clos& clos, const Climb& climb, const Network& network, Route& route)
      : clos_(clos), climb_(climb), network_(network), health_(network.health), route_(route) {
    for (std::size_t level = 0; level < climb.levels.size(); ++level) {
      for (const Direction direction : both_ways) mark_damage(level, climb.levels[level][direction]);
    }
    std::ranges::sort(marks_);
  }

  /// Adds the spans above switch `index` of `level`, each with its number of paths, and returns their total.
  double paths_from(std::size_t level, std::uint32_t index) {
    if (level == climb_.levels.size()) return 1;
    const std::uint32_t up = clos_.shape_.levels[level].up;
    const Mark end{level, (index + 1) * up};
    double paths = 0;
    std::uint32_t position = index * up;
    for (auto mark = std::ranges::lower_bound(marks_, Mark{level, position}); mark != marks_.end() && *mark < end;
         ++mark) {
      if (mark->second < position) continue;
      const auto [first, last] = clos_.twins(level, mark->second);
      paths += add_healthy(level, position, first);
      paths += add_twins(level, first, last);
      position = last;
    }
    return paths + add_healthy(level, position, end.second);
  }

 private:
  using Mark = std::pair<std::size_t, std::uint32_t>;  // level and position

  /// The number of live cables among some, and the sum of their weights.
  struct Tally {
    double live;
    double weight;
  };

  void mark_damage(std::size_t level, IdRange<CableId> uplinks) {
    for (const CableId cable : health_.impaired(uplinks)) {
      if (network_.weight(cable) == 1) continue;
      route_.avoided.push_back(cable);
      std::uint32_t position = cable - uplinks.first;
      for (std::size_t below = level + 1; below-- > 0; position /= clos_.shape_.levels[below].up) {
        marks_.emplace_back(below, position);
      }
    }
  }

  /// Adds the spans for the positions from `first` up to `last`, above which nothing is marked. Returns their paths.
  double add_healthy(std::size_t level, std::uint32_t first, std::uint32_t last) {
    if (first == last) return 0;
    const std::size_t next = level + 1;
    const std::uint32_t up = next < climb_.levels.size() ? clos_.shape_.levels[next].up : 0;
    const double paths = up == 0 ? last - first : add_healthy(next, first * up, last * up);
    for (const Direction direction : both_ways) add(level, direction, first, last, paths / (last - first));
    return paths;
  }

  /// Adds the spans for one set of twins, and returns their paths. Any twin on the way up pairs with any on the way
  /// down. The paths are divided by the number of twins, so that healthy links get even shares where sets differ in
  /// size. They count by the mean weight of the live twins, on the way up or on the way down, whichever is less.
  double add_twins(std::size_t level, std::uint32_t first, std::uint32_t last) {
    const auto twins_of = [&](Direction direction) {
      return IdRange<CableId>{climb_.levels[level][direction][first], last - first};
    };
    const BothEnds<Tally> twins{tally(twins_of(Direction::up)), tally(twins_of(Direction::down))};
    if (twins.up.live == 0 || twins.down.live == 0) return 0;
    const double weight = std::min(twins.up.weight / twins.up.live, twins.down.weight / twins.down.live);
    const std::size_t above = route_.spans.size();
    const double paths = paths_from(level + 1, first) * twins.up.live * twins.down.live / (last - first) * weight;
    for (LinkSpan& span : std::span(route_.spans).subspan(above)) span.share *= weight;
    if (paths == 0) return 0;
    for (const Direction direction : both_ways)
      share_out(level, direction, first, last, paths / twins[direction].weight);
    return paths;
  }

  /// Adds the spans for the live links at some positions, with `each` paths for a link of weight 1.
  void share_out(std::size_t level, Direction direction, std::uint32_t first, std::uint32_t last, double each) {
    const IdRange<CableId> uplinks = climb_.levels[level][direction];
    for (const CableId cable : health_.impaired({uplinks[first], last - first})) {
      const double weight = network_.weight(cable);
      if (weight == 1) continue;
      const std::uint32_t position = cable - uplinks.first;
      add(level, direction, std::exchange(first, position + 1), position, each);
      if (weight > 0) add(level, direction, position, position + 1, each * weight);
    }
    add(level, direction, first, last, each);
  }

  Tally tally(IdRange<CableId> cables) const {
    const std::span<const CableId> impaired = health_.impaired(cables);
    const double intact = cables.count - size32(impaired);
    Tally sum{intact, intact};
    for (const CableId cable : impaired) {
      sum.live += health_.alive(cable) ? 1 : 0;
      sum.weight += network_.weight(cable);
    }
    return sum;
  }

  void add(std::size_t level, Direction direction, std::uint32_t first, std::uint32_t last, double paths_each) {
    if (first == last) return;
    route_.spans.push_back(
        {{network_.link(climb_.levels[level][direction][first], direction), last - first}, paths_each});
  }

  const Clos& clos_;
  const Climb& climb_;
  const Network& network_;
  const Health& health_;
  Route& route_;
  std::vector<Mark> marks_;
};

bool Clos::spread(const Network& network, const Trip& trip, Route& route) const {
  const Climb way = climb(network, trip);
  for (const Direction direction : both_ways) {
    if (network.health.alive(way.nics[direction])) continue;
    route.avoided.push_back(way.nics[direction]);
    return false;
  }
  const std::size_t before = route.spans.size();
  double paths = Spreader(*this, way, network, route).paths_from(0, 0);
  if (paths == 0) paths = spread_across_columns(network, way, route);
  if (paths == 0) return false;
  for (LinkSpan& span : std::span(route.spans).subspan(before)) span.share *= trip.share / paths;
  for (const Direction direction : both_ways) {
    route.spans.push_back({{network.link(way.nics[direction], direction), 1}, trip.share});
  }
  route.latency = std::max(route.latency, way.latency);
  return true;
}

bool Clos::pick(const Network& network, const Trip& trip, Chooser chooser, Route& route) const {
  const Climb way = climb(network, trip);
  const std::size_t before = route.spans.size();
  const auto take = [&](CableId cable, Direction direction) {
    if (network.health.alive(cable)) {
      route.spans.push_back({{network.link(cable, direction), 1}, trip.share});
      return true;
    }
    route.spans.resize(before);
    route.avoided.push_back(cable);
    return false;
  };
  std::uint32_t position = 0;
  for (std::size_t level = 0; level < way.levels.size(); ++level) {
    position = (position * shape_.levels[level].up) + chooser.next(shape_.levels[level].up);
    const auto [first, last] = twins(level, position);
    const std::uint32_t twin = chooser.is_static() ? position : first + chooser.next(last - first);
    if (!take(way.levels[level].up[position], Direction::up)) return false;
    if (!take(way.levels[level].down[twin], Direction::down)) return false;
  }
  if (!take(way.nics.up, Direction::up) || !take(way.nics.down, Direction::down)) return false;
  route.latency = std::max(route.latency, way.latency);
  return true;
}

bool Clos::pick_only(const Network& network, const Trip& trip, Route& route) const {
  const CableId up = network.cable(trip.from);
  const CableId down = network.cable(trip.to);
  if (leaf_of(trip.from) != leaf_of(trip.to) || !network.health.alive(up) || !network.health.alive(down)) return false;
  route.spans.push_back({{network.link(up, Direction::up), 1}, trip.share});
  route.spans.push_back({{network.link(down, Direction::down), 1}, trip.share});
  route.latency = std::max(route.latency, 2 * network.latency(0));
  return true;
}

bool Clos::pick_any(const Network& network, const Trip& trip, std::uint64_t hash, Route& route) const {
  Route all;
  const bool found = spread(network, trip, all);
  route.avoided.insert(route.avoided.end(), all.avoided.begin(), all.avoided.end());
  if (!found) return false;
  const Climb way = climb(network, trip);
  if (Route same_column; Spreader(*this, way, network, same_column).paths_from(0, 0) > 0) {
    while (!pick(network, trip, Chooser::hashed(hash), route)) hash = mix(hash, 1);
    return true;
  }
  Chooser chooser = Chooser::hashed(hash);
  const std::vector<TopWays> tops = ways_through_top(network, way);
  const TopWays& top = tops[chooser.next(size32(tops))];
  for (const Direction direction : both_ways) {
    add_chain(network, way, direction, top[direction][chooser.next(size32(top[direction]))], trip.share, route);
    route.spans.push_back({{network.link(way.nics[direction], direction), 1}, trip.share});
  }
  route.latency = std::max(route.latency, way.latency);
  return true;
}

std::vector<Clos::TopWays> Clos::ways_through_top(const Network& network, const Climb& way) const {
  if (way.levels.size() < shape_.levels.size()) return {};
  const auto is_healthy = [&](Direction direction, std::uint32_t position) {
    for (std::size_t level = way.levels.size(); level-- > 0; position /= shape_.levels[level].up) {
      if (!network.health.alive(way.levels[level][direction][position])) return false;
    }
    return true;
  };
  std::vector<TopWays> tops(shape_.top_switches());
  for (std::uint32_t position = 0; position < shape_.levels.back().uplinks(); ++position) {
    if (is_healthy(Direction::up, position)) tops[position / shape_.parallel].up.push_back(position);
    if (is_healthy(Direction::down, position)) tops[position / shape_.parallel].down.push_back(position);
  }
  std::erase_if(tops, [](const TopWays& top) { return top.up.empty() || top.down.empty(); });
  return tops;
}

void Clos::add_chain(const Network& network, const Climb& way, Direction direction, std::uint32_t position,
                     double share, Route& route) const {
  for (std::size_t level = way.levels.size(); level-- > 0; position /= shape_.levels[level].up) {
    route.spans.push_back({{network.link(way.levels[level][direction][position], direction), 1}, share});
  }
}

/// A top switch may reach several switches of a block, so a path could come down through another position than it went
/// up through. Such paths add nothing in a healthy fabric, so they are the last resort. This adds their spans, and
/// returns their number.
double Clos::spread_across_columns(const Network& network, const Climb& way, Route& route) const {
  double paths = 0;
  for (const TopWays& top : ways_through_top(network, way)) {
    const double through = 1.0 * size32(top.up) * size32(top.down);
    for (const Direction direction : both_ways) {
      for (const std::uint32_t position : top[direction]) {
        add_chain(network, way, direction, position, through / size32(top[direction]), route);
      }
    }
    paths += through;
  }
  return paths;
}

Clos::Climb Clos::climb(const Network& network, const Trip& trip) const {
  Climb way{{network.cable(trip.from), network.cable(trip.to)}, {}, 2 * network.latency(0)};
  std::uint32_t source = leaf_of(trip.from);
  std::uint32_t destination = leaf_of(trip.to);
  for (std::size_t level = 0; source != destination; ++level) {
    const std::uint32_t count = shape_.levels[level].uplinks();
    const CableId first = network.cable(first_cables_[level + 1]);
    way.levels.push_back({{first + source * count, count}, {first + destination * count, count}});
    way.latency += 2 * network.latency(level + 1);
    source = shape_.parent(level, source);
    destination = shape_.parent(level, destination);
  }
  return way;
}

}  // namespace lightcone
