#include "scale_across/long_haul_flows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "network/max_min.hpp"
#include "reliability/campaign_time.hpp"

namespace lightcone {
namespace {

std::uint32_t other_end(const RouteGraph::Route& route, std::uint32_t place) {
  return route.ends[route.ends[0] == place ? 1 : 0];
}

/// When each active variable has moved its bytes.
std::vector<Seconds> drain(MaxMin& solver, std::vector<double> left) {
  std::vector<Seconds> ends(left.size());
  std::vector<MaxMin::Index> running(left.size());
  std::iota(running.begin(), running.end(), 0);
  for (Seconds now{}; !running.empty();) {
    solver.solve();
    const auto time_left = [&](MaxMin::Index flow) { return left[flow] / solver.rate(flow); };
    const double span = time_left(std::ranges::min(running, {}, time_left));
    now += Seconds{span};
    std::erase_if(running, [&](MaxMin::Index flow) {
      if (time_left(flow) > span * (1 + MaxMin::tolerance)) {
        left[flow] -= solver.rate(flow) * span;
        return false;
      }
      solver.deactivate(flow);
      ends[flow] = now;
      return true;
    });
  }
  return ends;
}

}  // namespace

void Haul::add(const Haul& other, double times) {
  if (times == 0) return;
  time += other.time * times;
  bytes += other.bytes * times;
  by_route.resize(std::max(by_route.size(), other.by_route.size()));
  for (std::size_t lane = 0; lane < other.by_route.size(); ++lane) by_route[lane] += other.by_route[lane] * times;
}

LongHaulFlows::LongHaulFlows(const RouteGraph& graph, IdVector<RouteId, Rate> rates, std::vector<Gateways> gateways)
    : graph_(&graph), rates_(std::move(rates)), gateways_(std::move(gateways)), live_(graph.places) {
  for (const RouteId id : graph.routes.ids()) {
    if (rates_[id].value == 0) continue;
    for (const std::uint32_t end : graph.routes[id].ends) live_[end].push_back(id);
  }
}

Haul LongHaulFlows::simulate(std::span<const SiteTransfer> transfers) {
  Haul haul{.by_route = std::vector<Bytes>(2 * rates_.size())};
  MaxMin solver;
  std::vector<Flow> flows;
  std::vector<double> sizes;
  std::map<std::uint32_t, std::vector<MaxMin::Term>> users;
  for (const SiteTransfer& transfer : transfers) {
    if (!joins(transfer.from, transfer.to)) return {endless};
    const MaxMin::Index variable = solver.add_variable();
    for (const auto& [lane, share] : flows.emplace_back(route(transfer)).lanes) {
      if (std::isfinite(rate_of(lane).value)) users[lane].push_back({variable, share});
      if (lane < haul.by_route.size()) haul.by_route[lane] += transfer.bytes * share;
    }
    sizes.push_back(transfer.bytes.value);
    if (transfer.from != transfer.to) haul.bytes += transfer.bytes;
  }
  for (const auto& [lane, terms] : users) solver.add_constraint(rate_of(lane).value, terms);
  for (MaxMin::Index flow = 0; flow < flows.size(); ++flow) solver.activate(flow, flows[flow].cap.value);
  const std::vector<Seconds> ends = drain(solver, std::move(sizes));
  for (std::size_t flow = 0; flow < flows.size(); ++flow)
    haul.time = std::max(haul.time, ends[flow] + flows[flow].latency);
  return haul;
}

/// By Dijkstra's method. Among ways of one length, it takes that of the fewest hops.
const std::vector<std::optional<LongHaulFlows::Way>>& LongHaulFlows::ways_from(std::uint32_t site) {
  const auto [entry, is_new] = ways_.try_emplace(site, graph_->places);
  std::vector<std::optional<Way>>& ways = entry->second;
  std::set<std::tuple<Metres, std::uint32_t, std::uint32_t, std::uint32_t>> open;
  if (is_new) open.emplace(Metres{}, 0, site, site);
  while (!open.empty()) {
    const auto [length, hops, place, previous] = open.extract(open.begin()).value();
    if (ways[place]) continue;
    ways[place] = {previous, length};
    for (const RouteId id : live_[place]) {
      const RouteGraph::Route& route = graph_->routes[id];
      open.emplace(length + route.length, hops + 1, other_end(route, place), place);
    }
  }
  return ways;
}

/// A longer parallel route adds rate, but also round-trip time. The transfer takes those that would speed it up alone.
LongHaulFlows::Flow LongHaulFlows::route(const SiteTransfer& transfer) {
  if (transfer.from == transfer.to) return {{}, gateways_[transfer.from].within, {}};
  const std::vector<std::optional<Way>>& ways = ways_from(transfer.from);
  std::vector<Hop> hops;
  std::set<Metres> detours;
  for (std::uint32_t place = transfer.to; place != transfer.from; place = ways[place].value().previous) {
    Hop& hop = hops.emplace_back(Hop{place, live_[place]});
    std::erase_if(hop.routes,
                  [&](RouteId id) { return other_end(graph_->routes[id], place) != ways[place]->previous; });
    std::ranges::stable_sort(hop.routes, {}, [&](RouteId id) { return graph_->routes[id].length; });
    for (const RouteId id : hop.routes) detours.insert(detour(hop, id));
  }
  std::vector<Flow> choices;
  choices.reserve(detours.size());
  for (const Metres most : detours) choices.push_back(spread(hops, most));
  Flow flow = std::ranges::min(choices, {}, [&](const Flow& one) { return (transfer.bytes / one.cap) + one.latency; });
  const std::uint32_t first_gateway = 2 * size32(rates_);
  flow.lanes.emplace_back(first_gateway + (2 * transfer.from), 1);
  flow.lanes.emplace_back(first_gateway + (2 * transfer.to) + 1, 1);
  return flow;
}

Metres LongHaulFlows::detour(const Hop& hop, RouteId route) const {
  return {graph_->routes[route].length.value - graph_->routes[hop.routes.front()].length.value};
}

LongHaulFlows::Flow LongHaulFlows::spread(std::span<const Hop> hops, Metres most_detour) const {
  Flow flow{{}, Gateways::unlimited};
  Metres longest;
  Metres mean;  // over bytes, which by Little's law is what a window must cover
  for (const Hop& hop : hops) {
    const std::span taken(hop.routes.begin(),
                          std::ranges::find_if(hop.routes, [&](RouteId id) { return detour(hop, id) > most_detour; }));
    Rate whole;
    for (const RouteId id : taken) whole += rates_[id];
    for (const RouteId id : taken) {
      flow.lanes.emplace_back((2 * id.index) + (graph_->routes[id].ends[0] == hop.to ? 1 : 0), rates_[id] / whole);
      mean += graph_->routes[id].length * (rates_[id] / whole);
    }
    flow.cap = std::min(flow.cap, whole * graph_->efficiency);
    longest += graph_->routes[taken.back()].length;
  }
  if (graph_->window) flow.cap = std::min(flow.cap, *graph_->window / (2 * fibre_delay(mean)));
  flow.latency = fibre_delay(longest) + graph_->software;
  return flow;
}

Rate LongHaulFlows::rate_of(std::uint32_t lane) const {
  if (lane / 2 < rates_.size()) return rates_[{lane / 2}] * graph_->efficiency;
  const Gateways& site = gateways_[(lane / 2) - rates_.size()];
  return lane % 2 == 0 ? site.out : site.in;
}

}  // namespace lightcone
