// Adds up the routes of a pattern's transfers into one load.

#include "program/pattern_router.hpp"

#include <algorithm>
#include <limits>

#include "program/link_pools.hpp"
#include "program/mesh_load.hpp"

namespace lightcone {

Load& PatternRouter::route(const Pattern& pattern, PatternId id, NodeShift shift) {
  sum_.clear(pattern.transfers.size());
  const std::optional<Seconds> latency = sum_routes(pattern, id, shift);
  if (!latency) return load_ = {};
  load_.latency = *latency;
  separate_spans();
  load_.rate = pattern.most_rate.value_or(Rate{std::numeric_limits<double>::infinity()});
  for (const auto& [links, share] : load_.spans)
    load_.rate = std::min(load_.rate, router_.health.least_rate(links) / share);
  return load_;
}

/// Returns the latency of a step, or nothing if a transfer has no path.
std::optional<Seconds> PatternRouter::sum_routes(const Pattern& pattern, PatternId id, NodeShift shift) {
  const FabricSpec& spec = router_.fabric.spec();
  Seconds longest{};
  Seconds total{};
  double weights = 0;
  bool connected = true;
  const auto add = [&](const Transfer& transfer) {
    if (!connected) return;
    router_.find(shift(transfer), id.index, route_);
    connected = route_.exists;
    sum_.add(route_, transfer.weight);
    longest = std::max(longest, pattern.latency_of(route_));
    total += pattern.latency_of(route_) * transfer.weight;
    weights += transfer.weight;
  };
  std::ranges::for_each(pattern.transfers, add);
  if (!connected) return std::nullopt;
  if (!pattern.meshes.empty() && (spec.routing == Routing::adaptive || has_too_many_flows(pattern, spec))) {
    const std::optional<Seconds> latency = spread_meshes(pattern.meshes, router_, sum_);
    return latency ? std::optional(std::max(longest, *latency)) : std::nullopt;
  }
  for (const Mesh& mesh : pattern.meshes) mesh.for_each_transfer(router_.fabric, add);
  return connected ? std::optional(pattern.pipelined ? total / weights : longest) : std::nullopt;
}

/// Turns the sums into spans that are sorted and disjoint. A few sums that do not overlap need only be sorted.
void PatternRouter::separate_spans() {
  constexpr std::size_t few = 64;
  const bool are_few = sum_.spans().size() <= few;
  std::vector<LinkSpan>& spans = load_.spans;
  if (are_few) {
    spans = sum_.spans();
    std::ranges::sort(spans, {}, [](const LinkSpan& span) { return span.links.first.index; });
  }
  const auto overlap = [](const LinkSpan& one, const LinkSpan& next) { return one.links.contains(next.links.first); };
  if (!are_few || std::ranges::adjacent_find(spans, overlap) != spans.end()) {
    const std::vector<LinkSpan> sums = sum_.take();
    const LinkPools pools(sums, &LinkSpan::links);
    spans.resize(pools.size());
    for (std::size_t pool = 0; pool < pools.size(); ++pool) spans[pool] = {pools.links(pool), 0};
    for (const LinkSpan& sum : sums)
      pools.for_each_in(sum.links, [&](std::size_t pool) { spans[pool].share += sum.share; });
  }
  std::erase_if(spans, [](const LinkSpan& span) { return span.share <= 0; });
}

}  // namespace lightcone
