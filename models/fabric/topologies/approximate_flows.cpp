// Approximates the flows of all pairs in a large box, in a time that grows only with its places.
//
// A **cut** is all the hops that go one way from one plane of the box.
//
// 1. What crosses each cut is exact, since it depends only on what each plane sends and gets.
// 2. A cut's traffic is shared among its hops as it is in a coarse copy of the box, which is solved exactly.
// 3. What a dead or slow hop cannot carry goes to the others of its cut, and most of it to the nearest.
// 4. The hops of a place carry at least its own traffic.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "fabric/topologies/box_flows.hpp"

namespace lightcone::torus {
namespace {

using Amounts = std::vector<double>;

bool leaves_box(const BoxTraffic& traffic, std::uint32_t hop) { return traffic.ends[hop] == hop / ways; }

/// Calls `visit(point, place)` for each place of a box.
template <class Visit>
void for_each_place(const Box& box, Visit visit) {
  std::uint32_t place = 0;
  for (std::uint32_t z = 0; z < box.sizes[2]; ++z) {
    for (std::uint32_t y = 0; y < box.sizes[1]; ++y) {
      for (std::uint32_t x = 0; x < box.sizes[0]; ++x) visit(Point{x, y, z}, place++);
    }
  }
}

/// Sums an amount over each plane across an axis.
template <class AmountOf>
Amounts by_plane(const Box& box, std::uint32_t axis, AmountOf amount_of) {
  Amounts sums(box.sizes[axis]);
  for_each_place(box, [&](const Point& point, std::uint32_t place) { sums[point[axis]] += amount_of(place); });
  return sums;
}

/// Returns what goes from each plane up to the next. A pair that lies half a ring apart sends half each way. The ring
/// is unrolled to three laps, and traffic starts in the first, so that the second carries all of it.
Amounts upward_flows(const Amounts& sends, const Amounts& gets, bool wraps) {
  const std::size_t size = sends.size();
  const auto running_sum = [&](const Amounts& amounts) {
    Amounts sums{0};
    for (std::size_t index = 0; index < 3 * size; ++index)
      sums.push_back(sums.back() + (wraps || index / size == 1 ? amounts[index % size] : 0));
    return sums;
  };
  const Amounts sent = running_sum(sends);
  const Amounts got = running_sum(gets);
  Amounts flows;
  double flow = 0;
  for (std::size_t index = 0; index < 2 * size; ++index) {
    for (const std::size_t reach : {wraps ? size / 2 : size, wraps ? (size - 1) / 2 : size}) {
      flow += (sent[index + 1] - sent[index]) * (got[index + 1 + reach] - got[index + 1]) / 2;
      flow -= (got[index + 1] - got[index]) * (sent[index] - sent[index - std::min(index, reach)]) / 2;
    }
    if (index >= size) flows.push_back(std::max(flow, 0.0));
  }
  return flows;
}

/// Returns what crosses each cut of one way.
Amounts cut_flows(const BoxTraffic& traffic, std::uint32_t way) {
  const std::uint32_t axis = way / 2;
  Amounts sends = by_plane(traffic.box, axis, [&](std::uint32_t place) { return traffic.sends[place]; });
  Amounts gets = by_plane(traffic.box, axis, [&](std::uint32_t place) { return traffic.gets[place]; });
  if (way % 2 == 0) return upward_flows(sends, gets, traffic.box.wraps[axis]);
  std::ranges::reverse(sends);
  std::ranges::reverse(gets);
  Amounts flows = upward_flows(sends, gets, traffic.box.wraps[axis]);
  std::ranges::reverse(flows);
  return flows;
}

/// The healthy flows in a box of at most a thousand cells, each of which has the mean traffic of its places.
class CoarseBox {
 public:
  explicit CoarseBox(const BoxTraffic& fine) : fine_(fine.box), traffic_(Box{sizes_for(fine.box), fine.box.wraps}) {
    const auto varies = [](const Amounts& all) {
      return std::ranges::adjacent_find(all, std::not_equal_to()) != all.end();
    };
    if (fine_.wraps == std::array{true, true, true} && !varies(fine.sends) && !varies(fine.gets)) return;
    Amounts places(traffic_.sends.size());
    for_each_place(fine_, [&](const Point& point, std::uint32_t /*place*/) { ++places[cell_of(point)]; });
    for_each_place(fine_, [&](const Point& point, std::uint32_t place) {
      const std::uint32_t cell = cell_of(point);
      traffic_.sends[cell] += fine.sends[place] / places[cell];
      traffic_.gets[cell] += fine.gets[place] / places[cell];
    });
    const Amounts flows = exact_flows(traffic_).value().flows;
    // Longer paths keep closer to a straight line, so a finer box has sharper peaks. The power is fitted to exact
    // flows.
    const double sharpness = std::pow(1.0 * fine_.places() / traffic_.box.places(), 0.05);
    for (std::uint32_t hop = 0; hop < flows.size(); ++hop) {
      const std::uint32_t before = traffic_.ends[hop ^ 1];
      densities_.push_back(
          std::pow(flows[hop] + (before == hop / ways ? 0 : flows[(before * ways) + (hop % ways)]), sharpness));
    }
  }

  /// Returns how busy a place's hop is beside the others of its cut, by what enters and leaves its cell that way.
  double density(const Point& point, std::uint32_t way) const {
    // This keeps a cut from having no density at all, where its traffic stays within cells.
    constexpr double least = 1e-100;
    return densities_.empty() ? 1 : least + densities_[(cell_of(point) * ways) + way];
  }

 private:
  static Point sizes_for(const Box& box) {
    constexpr std::uint32_t most_cells = 1000;
    constexpr std::uint32_t shortest = 4;
    for (double side = 1;; side *= 1.05) {
      Point sizes = box.sizes;
      for (std::uint32_t& size : sizes)
        size = std::max(static_cast<std::uint32_t>(size / side), std::min(size, shortest));
      if (volume(sizes) <= most_cells) return sizes;
    }
  }

  std::uint32_t cell_of(Point point) const {
    for (std::size_t axis = 0; axis < 3; ++axis)
      point[axis] = point[axis] * traffic_.box.sizes[axis] / fine_.sizes[axis];
    return flatten(point, traffic_.box.sizes);
  }

  Box fine_;
  BoxTraffic traffic_;
  /// Each hop of the coarse box has one, unless the traffic is even.
  Amounts densities_;
};

Amounts healthy_flows(const BoxTraffic& traffic) {
  const CoarseBox coarse(traffic);
  Amounts flows(traffic.ends.size());
  for (std::uint32_t way = 0; way < ways; ++way) {
    const std::uint32_t axis = way / 2;
    const Amounts totals = cut_flows(traffic, way);
    Amounts densities(totals.size());
    for_each_place(traffic.box, [&](const Point& point, std::uint32_t place) {
      densities[point[axis]] += flows[(place * ways) + way] = coarse.density(point, way);
    });
    for_each_place(traffic.box, [&](const Point& point, std::uint32_t place) {
      const std::uint32_t hop = (place * ways) + way;
      flows[hop] = leaves_box(traffic, hop) ? 0 : flows[hop] / densities[point[axis]] * totals[point[axis]];
    });
  }
  return flows;
}

/// Shares `amount` among the other hops of a hop's cut, by their weights over the squares of their distances. It looks
/// a quarter of the way across the box, which agrees best with exact flows, and further only if all are dead there.
void share_out(const BoxTraffic& traffic, std::uint32_t hop, double amount, Amounts& flows) {
  const Box& box = traffic.box;
  const Point centre = unflatten(hop / ways, box.sizes);
  const std::array axes{((hop % ways / 2) + 1) % 3, ((hop % ways / 2) + 2) % 3};
  std::vector<std::pair<std::uint32_t, double>> others;
  double total = 0;
  for (int quarters = 1; total == 0; quarters *= 2) {
    const auto reach = [&](std::uint32_t axis) {
      const auto size = static_cast<int>(box.sizes[axis]);
      return std::min(size - 1, quarters * std::max(size / 4, 1));
    };
    for (int one = -reach(axes[0]); one <= reach(axes[0]); ++one) {
      for (int two = -reach(axes[1]); two <= reach(axes[1]); ++two) {
        Point point = centre;
        const auto shift = [&](std::uint32_t axis, int by) {
          point[axis] = box.wraps[axis] ? (point[axis] + box.sizes[axis] + by) % box.sizes[axis] : point[axis] + by;
          return point[axis] < box.sizes[axis];
        };
        if (!shift(axes[0], one) || !shift(axes[1], two) || point == centre) continue;
        const std::uint32_t other = (flatten(point, box.sizes) * ways) + (hop % ways);
        total += others.emplace_back(other, traffic.weights[other] / ((1.0 * one * one) + (1.0 * two * two))).second;
      }
    }
  }
  for (const auto& [other, weight] : others) flows[other] += amount * weight / total;
}

/// Returns true if every cut has over half of its capacity, and so has a live hop besides any that is impaired.
bool has_sound_cuts(const BoxTraffic& traffic) {
  for (std::uint32_t way = 0; way < ways; ++way) {
    const std::uint32_t hops = traffic.box.places() / traffic.box.sizes[way / 2];
    const Amounts losses =
        by_plane(traffic.box, way / 2, [&](std::uint32_t place) { return 1 - traffic.weights[(place * ways) + way]; });
    if (std::ranges::max(losses) > (hops - 1) / 2.0) return false;
  }
  return true;
}

Amounts around_damage(const BoxTraffic& traffic, const Amounts& healthy) {
  Amounts flows(healthy.size());
  for (std::uint32_t hop = 0; hop < flows.size(); ++hop) {
    const double weight = traffic.weights[hop];
    flows[hop] += weight * healthy[hop];
    if (weight < 1) share_out(traffic, hop, (1 - weight) * healthy[hop], flows);
  }
  return flows;
}

void cover_own_traffic(const BoxTraffic& traffic, Amounts& flows) {
  const double sends = std::accumulate(traffic.sends.begin(), traffic.sends.end(), 0.0);
  const double gets = std::accumulate(traffic.gets.begin(), traffic.gets.end(), 0.0);
  for (std::uint32_t place = 0; place < traffic.sends.size(); ++place) {
    const auto weight_of = [&](std::uint32_t hop) { return leaves_box(traffic, hop) ? 0 : traffic.weights[hop]; };
    double weights = 0;
    for (std::uint32_t hop = place * ways; hop < (place + 1) * ways; ++hop) weights += weight_of(hop);
    for (std::uint32_t hop = place * ways; hop < (place + 1) * ways; ++hop) {
      if (weight_of(hop) == 0) continue;
      const double share = weight_of(hop) / weights;
      double& back = flows[(traffic.ends[hop] * ways) + ((hop % ways) ^ 1)];
      flows[hop] = std::max(flows[hop], share * traffic.sends[place] * (gets - traffic.gets[place]));
      back = std::max(back, share * traffic.gets[place] * (sends - traffic.sends[place]));
    }
  }
}

}  // namespace

std::optional<std::vector<double>> approximate_flows(const BoxTraffic& traffic) {
  if (!has_sound_cuts(traffic)) return std::nullopt;
  Amounts flows = around_damage(traffic, healthy_flows(traffic));
  cover_own_traffic(traffic, flows);
  return flows;
}

}  // namespace lightcone::torus
