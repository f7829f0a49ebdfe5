// Routes all pairs of some GPUs of a torus at once, within the smallest box that holds them.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fabric/network.hpp"
#include "fabric/topologies/box_flows.hpp"
#include "fabric/topologies/torus.hpp"
#include "lightcone/error.hpp"

namespace lightcone {

using namespace torus;

namespace {

/// Flows are exact if the senders times the places of their box are at most this many, as in a torus of 4,096 GPUs.
constexpr double exact_visits = 4096.0 * 4096;
/// So many visits take some minutes.
constexpr double most_visits = 2e10;
/// A box that holds damage grows by this much on each side, to leave room for detours.
constexpr std::uint32_t detour_margin = 2;

Direction direction_of(std::uint32_t way) { return way % 2 == 0 ? Direction::up : Direction::down; }

bool is_healthy(const BoxTraffic& traffic) { return std::ranges::min(traffic.weights) == 1; }

}  // namespace

class Torus::AllPairs {
 public:
  AllPairs(const Torus& torus, const Network& network, std::span<const PortShare> demands)
      : torus_(torus), network_(network), demands_(demands) {
    for (const PortShare& demand : demands) points_.push_back(torus.point_of(torus.vertex_of(network, demand.port)));
  }

  bool spread(Route& route) {
    enclose(0);
    if (!is_whole() && !is_healthy(*traffic_)) enclose(detour_margin);
    std::optional<BoxFlows> flows = find_flows();
    if (!flows && !is_whole()) {
      enclose(std::ranges::max(torus_.sizes_));
      flows = find_flows();
    }
    if (!flows) return false;
    for (std::uint32_t index = 0; index < flows->flows.size(); ++index) {
      if (flows->flows[index] > 0) take(network_, hop_at(index), flows->flows[index], route);
    }
    if (is_exact_) add_sidesteps(route);
    route.latency = Seconds{flows->longest};
    return true;
  }

 private:
  bool is_whole() const { return traffic_->box.sizes == torus_.sizes_; }

  /// Returns the first place and the length of the shortest arc of an axis that holds all members.
  std::pair<std::uint32_t, std::uint32_t> arc_along(std::size_t axis) const {
    std::vector<std::uint32_t> places;
    places.reserve(points_.size());
    for (const Point& point : points_) places.push_back(point[axis]);
    std::ranges::sort(places);
    std::pair arc(places.front(), places.back() - places.front() + 1);
    for (std::size_t index = 1; index < places.size(); ++index) {
      const std::uint32_t length = torus_.sizes_[axis] - (places[index] - places[index - 1]) + 1;
      if (length < arc.second) arc = {places[index], length};
    }
    return arc;
  }

  /// Sets up the box. It takes in the whole of any axis round whose back a path may be as short.
  void enclose(std::uint32_t margin) {
    Box box{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::uint32_t size = torus_.sizes_[axis];
      const auto [first, length] = arc_along(axis);
      box.wraps[axis] = size == 1 || 2 * (length - 1 + margin) >= size;
      box.sizes[axis] = box.wraps[axis] ? size : length + (2 * margin);
      corner_[axis] = box.wraps[axis] ? 0 : (first + size - margin) % size;
    }
    BoxTraffic& traffic = traffic_.emplace(box);
    for (std::size_t member = 0; member < points_.size(); ++member) {
      traffic.sends[place_of(points_[member])] += demands_[member].sends;
      traffic.gets[place_of(points_[member])] += demands_[member].gets;
    }
    Route unused;
    for (std::uint32_t index = 0; index < traffic.ends.size(); ++index) {
      if (traffic.ends[index] == index / ways) continue;
      const Hop hop = hop_at(index);
      traffic.weights[index] = static_cast<float>(weight_of(network_, hop, unused));
      traffic.latencies[index] = (hop.then_down ? 2 : 1) * network_.latency(hop.tier).count();
    }
  }

  std::uint32_t place_of(Point point) const {
    for (std::size_t axis = 0; axis < 3; ++axis)
      point[axis] = steps_up(corner_[axis], point[axis], torus_.sizes_[axis]);
    return flatten(point, traffic_->box.sizes);
  }

  Point point_at(std::uint32_t place) const {
    Point point = unflatten(place, traffic_->box.sizes);
    for (std::size_t axis = 0; axis < 3; ++axis) point[axis] = (corner_[axis] + point[axis]) % torus_.sizes_[axis];
    return point;
  }

  Hop hop_at(std::uint32_t index) const {
    return torus_.hop_from(&network_, point_at(index / ways), index % ways / 2, direction_of(index % ways));
  }

  std::optional<BoxFlows> find_flows() {
    const BoxTraffic& traffic = *traffic_;
    const double visits = 1.0 * size32(points_) * traffic.box.places();
    const auto is_like_first = [&](const PortShare& one) {
      return one.sends == demands_[0].sends && one.gets == demands_[0].gets;
    };
    const bool is_even =
        points_.size() == volume(torus_.sizes_) && is_healthy(traffic) && std::ranges::all_of(demands_, is_like_first);
    is_exact_ = visits <= exact_visits && !is_even;
    if (is_exact_) return exact_flows(traffic);

    // The first and the last member mostly lie at corners, and so have the longest paths.
    const std::optional<double> first = longest_from(place_of(points_.front()), traffic);
    const std::optional<double> last = longest_from(place_of(points_.back()), traffic);
    if (!first || !last || !are_all_joined()) return std::nullopt;
    if (std::optional<std::vector<double>> flows = approximate_flows(traffic))
      return BoxFlows{std::move(*flows), std::max(*first, *last)};
    if (visits > most_visits) {
      throw InputError(fmt::format(
          "all pairs of {} GPUs would take hours to route on a torus that has lost half of a cut; use fewer GPUs",
          with_commas(points_.size())));
    }
    is_exact_ = true;
    return exact_flows(traffic);
  }

  /// A member that only sends is no target of a search from another, so it needs a search of its own.
  bool are_all_joined() const {
    if (std::ranges::all_of(demands_, [](const PortShare& one) { return one.gets > 0 || one.sends == 0; })) return true;
    BoxTraffic reversed = *traffic_;
    reversed.gets = reversed.sends;
    return longest_from(place_of(points_.front()), reversed).has_value();
  }

  /// Two members on one line send part of their traffic beside it, if the line has a slow link between them.
  void add_sidesteps(Route& route) const {
    const BoxTraffic& traffic = *traffic_;
    for (const std::size_t axis : torus_.dimensions_) {
      const auto line_through = [&](Point point) {
        point[axis] = 0;
        return point;
      };
      std::map<Point, std::vector<std::size_t>> slow_lines;
      for (std::uint32_t place = 0; place < traffic.box.places() && torus_.dimensions_.size() > 1; ++place) {
        const float weight = traffic.weights[(place * ways) + (2 * axis)];
        if (weight > 0 && weight < 1) slow_lines[line_through(point_at(place))];
      }
      for (std::size_t member = 0; member < points_.size(); ++member) {
        if (const auto line = slow_lines.find(line_through(points_[member])); line != slow_lines.end())
          line->second.push_back(member);
      }
      for (const auto& [line, members] : slow_lines) {
        for (const std::size_t from : members) {
          for (const std::size_t to : members) add_sidestep(from, to, route);
        }
      }
    }
  }

  void add_sidestep(std::size_t from, std::size_t to, Route& route) const {
    const std::optional<Leg> line = torus_.line_between(points_[from], points_[to]);
    if (!line) return;
    Route unused;
    const double speed = torus_.follow(network_, points_[from], {&*line, 1}, 0, unused);
    if (speed == 0 || speed == 1) return;
    Way way(route);
    const double moved = torus_.sidestep(network_, points_[from], *line, speed, route);
    torus_.follow(network_, points_[from], {&*line, 1}, -moved, route);
    way.end(true, demands_[from].sends * demands_[to].gets);
  }

  const Torus& torus_;
  const Network& network_;
  std::span<const PortShare> demands_;
  /// Each demand has its place in the torus here.
  std::vector<Point> points_;
  /// The box starts at this place of the torus.
  Point corner_{};
  std::optional<BoxTraffic> traffic_;
  bool is_exact_ = false;
};

bool Torus::spread_all_pairs(const Network& network, std::span<const PortShare> demands, Route& route) const {
  Way way(route);
  return way.end(AllPairs(*this, network, demands).spread(route), 1);
}

}  // namespace lightcone
