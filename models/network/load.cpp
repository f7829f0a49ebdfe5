#include "network/load.hpp"

#include <limits>
#include <memory_resource>
#include <unordered_map>

#include "network/link_pools.hpp"

namespace lightcone {

Load route_pattern(const Program& program, PatternId id, const Router& router) {
  const Pattern& pattern = program.patterns()[id];
  // Many transfers may share few links, so equal ranges add up as they come.
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_map<std::uint64_t, std::size_t> places(
      2 * std::min<std::size_t>(pattern.transfers.size(), 1 << 20), &memory);
  std::vector<LinkSpan> spans;
  Seconds longest{};
  Seconds total{};
  Route route;
  for (const Transfer& transfer : pattern.transfers) {
    router.find(transfer, id.index, route);
    if (!route.exists) return {};
    for (const auto& [links, share] : route.spans) {
      const auto [place, is_new] =
          places.try_emplace((std::uint64_t{links.count} << 32) | links.first.index, spans.size());
      if (is_new) spans.push_back({links, 0});
      spans[place->second].share += share;
    }
    longest = std::max(longest, route.latency);
    total += route.latency;
  }

  const LinkPools pools(spans, &LinkSpan::links);
  std::vector<double> shares(pools.size());
  for (const LinkSpan& span : spans)
    pools.for_each_in(span.links, [&](std::size_t pool) { shares[pool] += span.share; });

  Load load{
      {}, pattern.pipelined ? total / pattern.transfers.size() : longest, {std::numeric_limits<double>::infinity()}};
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    if (shares[pool] == 0) continue;
    load.spans.push_back({pools.links(pool), shares[pool]});
    load.rate = std::min(load.rate, router.health.least_rate(pools.links(pool)) / shares[pool]);
  }
  return load;
}

}  // namespace lightcone
