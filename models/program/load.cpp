// Adds up the routes of a pattern's transfers into one load.

#include "program/load.hpp"

#include <algorithm>
#include <limits>

#include "program/link_pools.hpp"
#include "program/mesh_load.hpp"

namespace lightcone {
namespace {

/// Sums overlapping spans into disjoint ones, and finds the rate that the tightest link allows.
Load load_of_spans(const std::vector<LinkSpan>& spans, const Health& health, Seconds latency) {
  const LinkPools pools(spans, &LinkSpan::links);
  std::vector<double> shares(pools.size());
  for (const LinkSpan& span : spans)
    pools.for_each_in(span.links, [&](std::size_t pool) { shares[pool] += span.share; });

  Load load{{}, latency, {std::numeric_limits<double>::infinity()}};
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    if (shares[pool] <= 0) continue;
    load.spans.push_back({pools.links(pool), shares[pool]});
    load.rate = std::min(load.rate, health.least_rate(pools.links(pool)) / shares[pool]);
  }
  return load;
}

}  // namespace

bool has_too_many_flows(const Pattern& pattern, const FabricSpec& spec) {
  return spec.routing != Routing::adaptive && pattern.mesh_pairs() * spec.flows * spec.planes > most_hashed_flows;
}

std::string spread_flows_warning() {
  return "a collective has over " + with_commas(static_cast<std::uint64_t>(most_hashed_flows)) +
         " flows, so they are spread evenly over their paths, and not placed one by one";
}

std::optional<std::string> routing_warning(const Program& program, const FabricSpec& spec) {
  for (const ChannelId channel : program.outlines().ids()) {
    for (const Pattern& pattern : program.plan_of(channel).patterns) {
      if (has_too_many_flows(pattern, spec)) return spread_flows_warning();
    }
  }
  return std::nullopt;
}

Load route_pattern(const Program& program, PatternId id, const Router& router) {
  const Pattern& pattern = program.patterns()[id];
  const FabricSpec& spec = router.fabric.spec();
  SpanSum sum(pattern.transfers.size());
  Seconds longest{};
  Seconds total{};
  double weights = 0;
  bool connected = true;
  Route route;
  const auto add = [&](const Transfer& transfer) {
    if (!connected) return;
    router.find(transfer, id.index, route);
    connected = route.exists;
    sum.add(route, transfer.weight);
    longest = std::max(longest, pattern.latency_of(route));
    total += pattern.latency_of(route) * transfer.weight;
    weights += transfer.weight;
  };
  std::ranges::for_each(pattern.transfers, add);
  if (!connected) return {};
  if (spec.routing == Routing::adaptive || has_too_many_flows(pattern, spec)) {
    const std::optional<Seconds> latency = spread_meshes(pattern.meshes, router, sum);
    connected = latency.has_value();
    longest = std::max(longest, latency.value_or(longest));
  } else {
    for (const Mesh& mesh : pattern.meshes) mesh.for_each_transfer(router.fabric, add);
  }
  if (!connected) return {};
  Load load = load_of_spans(std::move(sum).spans(), router.health, pattern.pipelined ? total / weights : longest);
  load.rate = std::min(load.rate, pattern.most_rate.value_or(load.rate));
  return load;
}

}  // namespace lightcone
