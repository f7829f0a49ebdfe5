// Spreads traffic over the shortest paths of a box exactly, as Brandes's betweenness algorithm does.

#include "fabric/topologies/box_flows.hpp"

#include <algorithm>
#include <ranges>

namespace lightcone::torus {
namespace {

class PathSpreader {
 public:
  explicit PathSpreader(const BoxTraffic& traffic)
      : traffic_(traffic),
        targets_(std::ranges::count_if(traffic.gets, [](double amount) { return amount > 0; })),
        marks_(traffic.gets.size()) {}

  /// Counts the shortest paths from a source. Returns false if a target is out of reach.
  bool count_paths(std::uint32_t source) {
    for (const std::uint32_t place : order_) marks_[place] = {};
    order_.assign(1, source);
    marks_[source] = {1, 1};
    std::ptrdiff_t missing = targets_;
    for (std::size_t index = 0; index < order_.size(); ++index) {
      const std::uint32_t place = order_[index];
      const Mark here = marks_[place];
      if (traffic_.gets[place] > 0) {
        longest_ = std::max(longest_, here.latency / here.paths);
        if (--missing == 0) return true;
      }
      for (std::uint32_t hop = place * ways; hop < (place + 1) * ways; ++hop) {
        const double weight = traffic_.weights[hop];
        if (weight == 0) continue;
        Mark& next = marks_[traffic_.ends[hop]];
        if (next.hops == 0) {
          next.hops = here.hops + 1;
          order_.push_back(traffic_.ends[hop]);
        }
        if (next.hops != here.hops + 1) continue;
        next.paths += weight * here.paths;
        next.latency += weight * (here.latency + (here.paths * traffic_.latencies[hop]));
      }
    }
    return missing == 0;
  }

  /// Adds the traffic of the source whose paths were counted last.
  void send(double amount, std::vector<double>& flows) {
    for (const std::uint32_t place : std::views::reverse(order_)) {
      Mark& here = marks_[place];
      here.onward = amount * traffic_.gets[place] / here.paths;
      for (std::uint32_t hop = place * ways; hop < (place + 1) * ways; ++hop) {
        const Mark& next = marks_[traffic_.ends[hop]];
        if (next.hops != here.hops + 1) continue;
        flows[hop] += here.paths * traffic_.weights[hop] * next.onward;
        here.onward += traffic_.weights[hop] * next.onward;
      }
    }
  }

  double longest() const { return longest_; }

 private:
  struct Mark {
    /// This is the distance from the source plus one, or 0 until the place is reached.
    std::uint32_t hops = 0;
    double paths = 0;
    double latency = 0;  // summed over the shortest paths to here
    double onward = 0;   // what each such path carries to here and beyond
  };

  const BoxTraffic& traffic_;
  std::ptrdiff_t targets_;
  std::vector<Mark> marks_;
  std::vector<std::uint32_t> order_;
  double longest_ = 0;
};

}  // namespace

BoxTraffic::BoxTraffic(const Box& given)
    : box(given), sends(box.places()), gets(box.places()), weights(ways * sends.size(), 1), latencies(weights.size()) {
  ends.reserve(weights.size());
  for (std::uint32_t place = 0; place < box.places(); ++place) {
    const Point point = unflatten(place, box.sizes);
    for (std::uint32_t way = 0; way < ways; ++way) ends.push_back(box.end_of(point, way));
  }
}

std::optional<BoxFlows> exact_flows(const BoxTraffic& traffic) {
  PathSpreader spreader(traffic);
  std::vector<double> flows(traffic.ends.size());
  for (std::uint32_t place = 0; place < traffic.sends.size(); ++place) {
    if (traffic.sends[place] == 0) continue;
    if (!spreader.count_paths(place)) return std::nullopt;
    spreader.send(traffic.sends[place], flows);
  }
  return BoxFlows{std::move(flows), spreader.longest()};
}

std::optional<double> longest_from(std::uint32_t place, const BoxTraffic& traffic) {
  PathSpreader spreader(traffic);
  return spreader.count_paths(place) ? std::optional(spreader.longest()) : std::nullopt;
}

}  // namespace lightcone::torus
