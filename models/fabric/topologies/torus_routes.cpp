// Routes single transfers on a torus by arithmetic. Only one that has no shortest path left needs a search.

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <vector>

#include "fabric/network.hpp"
#include "fabric/topologies/torus.hpp"

namespace lightcone {

using namespace torus;

namespace {

constexpr Direction opposite(Direction direction) {
  return direction == Direction::up ? Direction::down : Direction::up;
}

}  // namespace

std::optional<Torus::Legs> Torus::legs_between(const Point& from, const Point& to) const {
  Legs legs;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint32_t ahead = steps_up(from[axis], to[axis], sizes_[axis]);
    if (2 * ahead == sizes_[axis]) return std::nullopt;
    legs[axis] =
        2 * ahead < sizes_[axis] ? Leg{axis, Direction::up, ahead} : Leg{axis, Direction::down, sizes_[axis] - ahead};
  }
  return legs;
}

std::optional<Torus::Leg> Torus::line_between(const Point& from, const Point& to) const {
  const std::optional<Legs> legs = legs_between(from, to);
  if (!legs || std::ranges::count(*legs, 0U, &Leg::hops) != 2) return std::nullopt;
  return std::ranges::max(*legs, {}, &Leg::hops);
}

double Torus::follow(const Network& network, Point point, std::span<const Leg> legs, double share, Route& route) const {
  double least = 1;
  for (const auto& [axis, direction, hops] : legs) {
    for (std::uint32_t left = hops; left > 0; --left) {
      const Hop hop = hop_from(&network, point, axis, direction);
      least = std::min(least, weight_of(network, hop, route));
      take(network, hop, share, route);
      point[axis] = next_place(point[axis], sizes_[axis], direction == Direction::up);
    }
  }
  return least;
}

bool Torus::pick_only(const Network& network, const Trip& trip, Route& route) const {
  const Point from = point_of(vertex_of(network, trip.from));
  const std::optional<Leg> line = line_between(from, point_of(vertex_of(network, trip.to)));
  if (!line) return false;
  Way way(route);
  return way.end(follow(network, from, {&*line, 1}, 1, route) > 0, trip.share);
}

/// At each GPU a flow chooses among the directions that bring it nearer.
bool Torus::walk(const Network& network, Vertex from, Vertex to, Chooser& chooser, Route& route) const {
  const Point there = point_of(to);
  for (Point here = point_of(from);;) {
    const NearerLegs choices = nearer_legs(here, there);
    if (choices.empty()) return true;
    const auto [axis, direction, hops] = choices[chooser.next(size32(choices))];
    const Hop hop = hop_from(&network, here, axis, direction);
    if (weight_of(network, hop, route) == 0) return false;
    take(network, hop, 1, route);
    here[axis] = next_place(here[axis], sizes_[axis], direction == Direction::up);
  }
}

Torus::NearerLegs Torus::nearer_legs(const Point& from, const Point& to) const {
  NearerLegs legs;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint32_t ahead = steps_up(from[axis], to[axis], sizes_[axis]);
    if (ahead == 0) continue;
    if (2 * ahead <= sizes_[axis]) legs.push_back({axis, Direction::up, 1});
    if (2 * ahead >= sizes_[axis]) legs.push_back({axis, Direction::down, 1});
  }
  return legs;
}

void Torus::minimal_hops(const Network& network, Vertex from, Vertex to, Hops& hops) const {
  const Point here = point_of(from);
  for (const Leg& leg : nearer_legs(here, point_of(to)))
    hops.push_back(hop_from(&network, here, leg.axis, leg.direction));
}

bool Torus::spread_minimal(const Network& network, Vertex from, Vertex to, Route& route) const {
  const Point here = point_of(from);
  const Point there = point_of(to);
  if (const std::optional<Leg> line = line_between(here, there)) {
    Way way(route);
    const double speed = follow(network, here, {&*line, 1}, 1, route);
    if (way.end(speed == 1, 1) || speed == 0) return speed > 0;
    follow(network, here, {&*line, 1}, 1 - sidestep(network, here, *line, speed, route), route);
    return true;
  }
  const std::optional<Legs> legs = legs_between(here, there);
  return legs && spread_over_box(network, here, *legs, route);
}

double Torus::sidestep(const Network& network, const Point& from, const Leg& line, double speed, Route& route) const {
  using Detour = std::array<Leg, 3>;
  boost::container::static_vector<std::pair<Detour, double>, 4> faster;
  double fastest = speed;
  double total = 0;
  Route trial;
  for (const std::size_t axis : dimensions_) {
    if (axis == line.axis) continue;
    for (const Direction direction : {Direction::up, Direction::down}) {
      const Detour detour{Leg{axis, direction, 1}, line, Leg{axis, opposite(direction), 1}};
      const double own = follow(network, from, detour, 0, trial);
      if (own <= speed) continue;
      faster.emplace_back(detour, own);
      fastest = std::max(fastest, own);
      total += own;
    }
  }
  route.avoided.insert(route.avoided.end(), trial.avoided.begin(), trial.avoided.end());
  const double moved = 1 - (speed / fastest);
  for (const auto& [detour, own] : faster) follow(network, from, detour, moved * own / total, route);
  return moved;
}

/// The shortest paths fill the box between the two ends. One pass counts the paths to each place, and a second, in the
/// other direction, those from each.
bool Torus::spread_over_box(const Network& network, const Point& from, const Legs& legs, Route& route) const {
  struct Place {
    double paths = 0;
    double onward = 0;
    std::array<double, 3> weights{};
  };
  const Point box{legs[0].hops + 1, legs[1].hops + 1, legs[2].hops + 1};
  const Point strides{1, box[0], box[0] * box[1]};
  std::vector<Place> places(volume(box));
  const auto for_each_hop = [&](std::uint32_t index, auto visit) {
    const Point offset = unflatten(index, box);
    Point point = from;
    for (const auto& [axis, direction, hops] : legs) {
      point[axis] += direction == Direction::up ? offset[axis] : sizes_[axis] - offset[axis];
      if (point[axis] >= sizes_[axis]) point[axis] -= sizes_[axis];
    }
    for (const auto& [axis, direction, hops] : legs) {
      if (offset[axis] < hops) visit(axis, hop_from(&network, point, axis, direction), places[index + strides[axis]]);
    }
  };
  places.front().paths = 1;
  for (std::uint32_t index = 0; index < places.size(); ++index) {
    Place& here = places[index];
    if (here.paths == 0) continue;
    for_each_hop(index, [&](std::size_t axis, const Hop& hop, Place& next) {
      here.weights[axis] = weight_of(network, hop, route);
      next.paths += here.paths * here.weights[axis];
    });
  }
  const double paths = places.back().paths;
  if (paths == 0) return false;
  places.back().onward = 1;
  for (std::uint32_t index = size32(places) - 1; index-- > 0;) {
    Place& here = places[index];
    for_each_hop(index, [&](std::size_t axis, const Hop& hop, const Place& next) {
      const double onward = here.weights[axis] * next.onward;
      here.onward += onward;
      if (onward > 0) take(network, hop, here.paths * onward / paths, route);
    });
  }
  return true;
}

}  // namespace lightcone
