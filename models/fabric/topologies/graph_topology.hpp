#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <optional>
#include <utility>

#include "fabric/network.hpp"
#include "fabric/topology.hpp"

namespace lightcone {

/// The base of topologies that route hop by hop. It follows the topology's minimal hops while any such path is healthy,
/// and otherwise searches the whole graph for the shortest healthy paths.
class GraphTopology : public Topology {
 public:
  using Vertex = std::uint32_t;

  /// A step to a neighbouring vertex. It crosses one cable, or through a circuit switch a second one, `then_down`.
  /// Cables have the topology's own numbers.
  struct Hop {
    Vertex to;
    std::uint32_t cable;
    Direction direction;
    std::uint8_t tier;
    std::optional<std::uint32_t> then_down;
    /// Adaptive routing scales the shares of the paths across it by this factor, even in a healthy network.
    float weight = 1;
  };

  /// Returns the factor by which a hop scales the shares of the paths across it, which is 0 if it is dead. The route
  /// notes a cable that lowers it as avoided.
  static double weight_of(const Network& network, const Hop& hop, Route& route) {
    const auto of_cable = [&](std::uint32_t own) {
      const double weight = network.weight(network.cable(own));
      if (weight < 1) route.avoided.push_back(network.cable(own));
      return weight;
    };
    double weight = of_cable(hop.cable);
    if (hop.then_down && weight > 0) weight = std::min(weight, of_cable(*hop.then_down));
    return network.is_adaptive() ? weight * hop.weight : weight;
  }

  using Hops = boost::container::small_vector<Hop, 64>;

  std::vector<Reach> reaches() const final;
  bool spread(const Network& network, const Trip& trip, Route& route) const final;
  bool pick(const Network& network, const Trip& trip, Chooser chooser, Route& route) const final;
  bool pick_any(const Network& network, const Trip& trip, std::uint64_t hash, Route& route) const final;

 protected:
  /// One way of a trip, which is written straight into a route. While it is open, the route's latency is its own.
  class Way {
   public:
    explicit Way(Route& route) : route_(route), first_(route.spans.size()), before_(std::exchange(route.latency, {})) {}

    /// Gives the way a `share` of the transfer if it was `found`, and otherwise takes it out again but for the cables
    /// that it avoided. Returns `found`.
    bool end(bool found, double share);

   private:
    Route& route_;
    std::size_t first_;
    Seconds before_;
  };

  /// Adds a `share` of a hop to a route. The latency is weighted by that share, and so sums to the mean over the paths.
  static void take(const Network& network, const Hop& hop, double share, Route& route) {
    route.spans.push_back({{network.link(network.cable(hop.cable), hop.direction), 1}, share});
    if (hop.then_down)
      route.spans.push_back({{network.link(network.cable(*hop.then_down), Direction::down), 1}, share});
    route.latency += share * (hop.then_down ? 2 : 1) * network.latency(hop.tier, hop.cable);
  }

  /// Returns the vertex of a port. The ports are the first vertices.
  virtual Vertex vertex_of(const Network& /*network*/, std::uint32_t port) const { return port; }

  /// Adds the hops from a vertex that bring `to` nearer in a healthy network.
  virtual void minimal_hops(const Network& network, Vertex from, Vertex to, Hops& hops) const = 0;
  /// Adds all hops from a vertex. If `network` is null, no spare is taken to stand in for any port.
  virtual void all_hops(const Network* network, Vertex from, Hops& hops) const = 0;

  /// Returns the number of hops between two vertices of a healthy network, if that is quick to tell. It lets the search
  /// for a detour keep near the direct way.
  virtual std::optional<std::uint32_t> hops_between(Vertex /*from*/, Vertex /*to*/) const { return std::nullopt; }

  /// Spreads a whole trip over its live minimal paths, without a search. Returns false, having added no span, if there
  /// is none or if it cannot tell.
  virtual bool spread_minimal(const Network& /*network*/, Vertex /*from*/, Vertex /*to*/, Route& /*route*/) const {
    return false;
  }
  /// Follows the minimal hops that `chooser` picks. Returns false if one is dead.
  virtual bool walk(const Network& network, Vertex from, Vertex to, Chooser& chooser, Route& route) const;

  /// Returns vertices through which a trip also goes. Each such detour gets the same share as the direct way.
  virtual std::vector<Vertex> waypoints(const Trip& /*trip*/) const { return {}; }

  /// Among the spans from `first` on, joins neighbouring links of one bundle that carry the same share.
  void pool_spans(const Network& network, std::vector<LinkSpan>& spans, std::size_t first) const;

 private:
  class Search;

  /// Adds the hops by which a search from `start` may go on. In a topology with leaves, a port forwards no traffic,
  /// even if it has several cables.
  void onward_hops(const Network* network, Vertex start, Vertex from, Hops& hops) const {
    if (from == start || from >= facts_.usable_ports || !facts_.has_leaves) all_hops(network, from, hops);
  }

  bool spread_leg(const Network& network, Vertex from, Vertex to, Route& route) const;
};

}  // namespace lightcone
