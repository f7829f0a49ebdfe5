#pragma once

#include <map>
#include <span>

#include "scale_across/gateways.hpp"
#include "scale_across/route_graph.hpp"

namespace lightcone {

/// Bytes from one site to another, or between two workers of one.
struct SiteTransfer {
  std::uint32_t from;
  std::uint32_t to;
  Bytes bytes;
};

/// What some transfers take, and what they put on the long haul.
struct Haul {
  Seconds time{};               // infinite if one has no path
  Bytes bytes;                  // that leave their sites
  std::vector<Bytes> by_route;  // each route forth and then back

  /// As if `times` of the other followed.
  void add(const Haul& other, double times = 1);
};

/// The long haul in one state. A transfer takes the shortest way that is left, and parallel routes carry it in
/// proportion to their rates.
class LongHaulFlows {
 public:
  /// `gateways` are by site.
  LongHaulFlows(const RouteGraph& graph, IdVector<RouteId, Rate> rates, std::vector<Gateways> gateways);

  bool joins(std::uint32_t from, std::uint32_t to) { return ways_from(from)[to].has_value(); }

  /// Transfers that start together, and share routes and gateways by max-min fairness.
  Haul simulate(std::span<const SiteTransfer> transfers);

 private:
  /// The last hop of the shortest way to a place.
  struct Way {
    std::uint32_t previous;
    Metres length;  // of the whole way
  };
  struct Hop {
    std::uint32_t to;
    std::vector<RouteId> routes;  // in parallel, shortest first
  };
  /// Lanes are numbered: each route forth and back, and then each site's way out and way in.
  struct Flow {
    std::vector<std::pair<std::uint32_t, double>> lanes;  // with its share of each
    Rate cap;
    Seconds latency;
  };

  const std::vector<std::optional<Way>>& ways_from(std::uint32_t site);
  Flow route(const SiteTransfer& transfer);
  Metres detour(const Hop& hop, RouteId route) const;
  Flow spread(std::span<const Hop> hops, Metres most_detour) const;
  Rate rate_of(std::uint32_t lane) const;

  const RouteGraph* graph_;
  IdVector<RouteId, Rate> rates_;
  std::vector<Gateways> gateways_;
  std::vector<std::vector<RouteId>> live_;  // the routes that end at each place
  std::map<std::uint32_t, std::vector<std::optional<Way>>> ways_;
};

}  // namespace lightcone
