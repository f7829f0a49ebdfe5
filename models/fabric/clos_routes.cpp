#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "fabric/clos.hpp"
#include "fabric/health.hpp"
#include "lightcone/random.hpp"

namespace lightcone {
namespace {

constexpr std::array both_ways{Direction::up, Direction::down};

/// Something of a path's way up from its source, and of its way down to its destination.
template <class T>
struct BothEnds {
  T up;
  T down;

  const T& operator[](Direction direction) const { return direction == Direction::up ? up : down; }
};

}  // namespace

/// What all shortest paths between two NICs share. A path takes one uplink position at each level on its way up,
/// and comes down through the same positions of the other end's blocks, or through their twins.
struct Clos::Climb {
  BothEnds<CableId> nics;
  boost::container::small_vector<BothEnds<IdRange<CableId>>, 4> levels;
};

/// Counts the healthy paths through each link. It looks closely only at positions that lead to a dead cable.
class Clos::Spreader {
 public:
  Spreader(const Clos& clos, const Climb& climb, const Health& health, Route& route)
      : clos_(clos), climb_(climb), health_(health), route_(route) {
    for (std::size_t level = 0; level < climb.levels.size(); ++level) {
      for (const Direction direction : both_ways) mark_dead(level, climb.levels[level][direction]);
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

  void mark_dead(std::size_t level, IdRange<CableId> uplinks) {
    for (const CableId cable : health_.impaired(uplinks)) {
      if (health_.alive(cable)) continue;
      route_.avoided.push_back(cable);
      std::uint32_t position = cable - uplinks.first;
      for (std::size_t below = level + 1; below-- > 0; position /= clos_.shape_.levels[below].up) {
        marks_.emplace_back(below, position);
      }
    }
  }

  /// Positions from `first` up to `last`, above which nothing is dead.
  double add_healthy(std::size_t level, std::uint32_t first, std::uint32_t last) {
    if (first == last) return 0;
    const std::size_t next = level + 1;
    const std::uint32_t up = next < climb_.levels.size() ? clos_.shape_.levels[next].up : 0;
    const double paths = up == 0 ? last - first : add_healthy(next, first * up, last * up);
    for (const Direction direction : both_ways) add(level, direction, first, last, paths / (last - first));
    return paths;
  }

  /// Any twin up pairs with any twin down. Dividing by their number keeps healthy links even where groups differ.
  double add_twins(std::size_t level, std::uint32_t first, std::uint32_t last) {
    const auto alive = [&](Direction direction) {
      const auto hit = health_.impaired({climb_.levels[level][direction][first], last - first});
      return static_cast<double>(last - first -
                                 std::ranges::count_if(hit, [&](CableId id) { return !health_.alive(id); }));
    };
    const BothEnds<double> counts{alive(Direction::up), alive(Direction::down)};
    if (counts.up == 0 || counts.down == 0) return 0;
    const double paths = paths_from(level + 1, first) * counts.up * counts.down / (last - first);
    if (paths == 0) return 0;
    for (const Direction direction : both_ways) {
      const IdRange<CableId> uplinks = climb_.levels[level][direction];
      std::uint32_t position = first;
      for (const CableId cable : health_.impaired({uplinks[first], last - first})) {
        if (health_.alive(cable)) continue;
        add(level, direction, position, cable - uplinks.first, paths / counts[direction]);
        position = cable - uplinks.first + 1;
      }
      add(level, direction, position, last, paths / counts[direction]);
    }
    return paths;
  }

  void add(std::size_t level, Direction direction, std::uint32_t first, std::uint32_t last, double paths_each) {
    if (first == last) return;
    route_.spans.push_back({{clos_.link(climb_.levels[level][direction][first], direction), last - first}, paths_each});
  }

  const Clos& clos_;
  const Climb& climb_;
  const Health& health_;
  Route& route_;
  std::vector<Mark> marks_;
};

Clos::Clos(const FabricSpec& spec) : shape_(spec.clos), first_cables_{0, shape_.nics} {
  for (const ClosShape::Level& level : shape_.levels) {
    first_cables_.push_back(first_cables_.back() + (level.blocks * level.uplinks()));
  }
  cables_ = first_cables_.back() * spec.cluster.sites;
  Seconds latency{};
  for (const CableTier& tier : spec.tiers) latencies_.push_back(latency += 2 * tier.latency);
}

bool Clos::spread(NicId from, NicId to, const Health& health, Route& route) const {
  const Climb way = climb(from, to);
  route.latency = latencies_[way.levels.size()];
  for (const Direction direction : both_ways) {
    if (health.alive(way.nics[direction])) continue;
    route.avoided.push_back(way.nics[direction]);
    return false;
  }
  const std::size_t before = route.spans.size();
  const double paths = Spreader(*this, way, health, route).paths_from(0, 0);
  if (paths == 0) return false;
  for (LinkSpan& span : std::span(route.spans).subspan(before)) span.share /= paths;
  for (const Direction direction : both_ways) route.spans.push_back({{link(way.nics[direction], direction), 1}, 1});
  return true;
}

bool Clos::pick(NicId from, NicId to, std::uint64_t hash, double share, const Health& health, Route& route) const {
  const Climb way = climb(from, to);
  route.latency = latencies_[way.levels.size()];
  const std::size_t before = route.spans.size();
  const auto take = [&](CableId cable, Direction direction) {
    if (health.alive(cable)) {
      route.spans.push_back({{link(cable, direction), 1}, share});
      return true;
    }
    route.spans.resize(before);
    route.avoided.push_back(cable);
    return false;
  };
  std::uint32_t position = 0;
  for (std::size_t level = 0; level < way.levels.size(); ++level) {
    const std::uint64_t bits = mix(hash, level);
    position = (position * shape_.levels[level].up) + (static_cast<std::uint32_t>(bits) % shape_.levels[level].up);
    const auto [first, last] = twins(level, position);
    const std::uint32_t twin = first + (static_cast<std::uint32_t>(bits >> 32) % (last - first));
    if (!take(way.levels[level].up[position], Direction::up)) return false;
    if (!take(way.levels[level].down[twin], Direction::down)) return false;
  }
  return take(way.nics.up, Direction::up) && take(way.nics.down, Direction::down);
}

IdRange<CableId> Clos::bundle_of(CableId cable) const {
  const std::uint32_t in_site = cable.index % first_cables_.back();
  if (in_site < shape_.nics) return {cable, 1};
  const std::size_t level = std::ranges::upper_bound(first_cables_, in_site) - first_cables_.begin() - 2;
  const std::uint32_t block = (in_site - first_cables_[level + 1]) / shape_.levels[level].uplinks();
  return uplinks(cable.index / first_cables_.back(), level, block);
}

Clos::Climb Clos::climb(NicId from, NicId to) const {
  Climb way{{nic_cable(from), nic_cable(to)}, {}};
  const std::uint32_t site = from.index / shape_.nics;
  std::uint32_t source = shape_.leaf_of(from.index % shape_.nics);
  std::uint32_t destination = shape_.leaf_of(to.index % shape_.nics);
  for (std::size_t level = 0; source != destination; ++level) {
    way.levels.push_back({uplinks(site, level, source), uplinks(site, level, destination)});
    source = shape_.parent(level, source);
    destination = shape_.parent(level, destination);
  }
  return way;
}

CableId Clos::nic_cable(NicId nic) const {
  return {(nic.index / shape_.nics * first_cables_.back()) + (nic.index % shape_.nics)};
}

IdRange<CableId> Clos::uplinks(std::uint32_t site, std::size_t level, std::uint32_t block) const {
  const std::uint32_t count = shape_.levels[level].uplinks();
  return {{(site * first_cables_.back()) + first_cables_[level + 1] + (block * count)}, count};
}

LinkId Clos::link(CableId cable, Direction direction) const { return link_of(cable, direction, cables_); }

std::pair<std::uint32_t, std::uint32_t> Clos::twins(std::size_t level, std::uint32_t position) const {
  if (level + 1 < shape_.levels.size()) return {position, position + 1};
  const std::uint32_t up = shape_.levels[level].up;
  const std::uint32_t same_lower = position - (position % up);
  const std::uint32_t same_upper = position - (position % shape_.parallel);
  return {std::max(same_lower, same_upper), std::min(same_lower + up, same_upper + shape_.parallel)};
}

}  // namespace lightcone
