// Finds the shortest paths of a fabric from a file. Twins have the same paths but for their own uplinks, so those are
// worked out once for all of them.

#include <algorithm>
#include <ranges>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "fabric/topologies/file_topology.hpp"

namespace lightcone {
namespace {

/// No more paths are kept once they have this many runs in all, which bounds the memory where few leaves have twins.
constexpr std::size_t most_kept_runs = 500'000;

}  // namespace

void FileTopology::minimal_hops(const Network& /*network*/, Vertex from, Vertex to, Hops& hops) const {
  const std::span<const Hop> last = to_switches_[to];
  if (from >= ports_) {
    const std::size_t before = hops.size();
    for (const Hop& up : last) {
      if (up.to == from) hops.push_back({to, up.cable, Direction::down, up.tier});
    }
    if (hops.size() > before) return;
    if (last.size() == 1) {
      hops_towards(from, last[0].to, hops);
      return;
    }
  }
  const LeafDistances to_target = distances_from(last);
  Distance nearest = from < ports_ ? unreachable - 1 : to_target.of(from) - 1;
  if (from < ports_) {
    for (const Hop& hop : to_switches_[from]) nearest = std::min(nearest, to_target.of(hop.to));
  }
  for (const Hop& hop : to_switches_[from]) {
    if (to_target.of(hop.to) == nearest) hops.push_back(hop);
  }
}

void FileTopology::hops_towards(Vertex from, Vertex leaf, Hops& hops) const {
  const Neighbours& own = neighbours_[from - ports_];
  const Vertex twin = neighbours_[leaf - ports_].twin;
  const Distance* distances = distances_of(twin);
  const Distance distance = own.twin == twin ? 2 : distances[from - ports_];
  std::span<const Hop> candidates = to_switches_[from];
  if (own.is_sorted && neighbours_[leaf - ports_].is_sorted && distance <= 2) {
    const Vertex lowest = distance == 1 ? leaf : to_switches_[twin].front().to;
    const Vertex highest = distance == 1 ? leaf : to_switches_[twin].back().to;
    const auto first = std::ranges::lower_bound(candidates, lowest, {}, &Hop::to);
    candidates = {first, std::find_if(first, candidates.end(), [&](const Hop& hop) { return hop.to > highest; })};
  }
  for (const Hop& hop : candidates) {
    if (distance == 1 ? hop.to == leaf : distances[hop.to - ports_] + 1 == distance) hops.push_back(hop);
  }
}

/// Each path counts as the product of the weights of its hops, as in GraphTopology.
std::vector<std::pair<GraphTopology::Hop, double>> FileTopology::shares_between(Vertex from, Vertex to,
                                                                                bool weighted) const {
  struct Paths {
    double to_here = 0;
    double onward = 0;
  };
  std::unordered_map<Vertex, Paths> paths{{from, {1, 0}}};
  std::vector<Vertex> queue{from};
  std::vector<std::pair<Vertex, Hop>> edges;
  Hops hops;
  for (std::size_t next = 0; next < queue.size() && queue[next] != to; ++next, hops.clear()) {
    const Vertex here = queue[next];
    hops_towards(here, to, hops);
    for (Hop hop : hops) {
      if (!weighted) hop.weight = 1;
      const auto [there, is_new] = paths.try_emplace(hop.to);
      if (is_new) queue.push_back(hop.to);
      there->second.to_here += hop.weight * paths[here].to_here;
      edges.emplace_back(here, hop);
    }
  }
  paths[to].onward = 1;
  const double all = paths[to].to_here;
  std::vector<std::pair<Hop, double>> shares;
  shares.reserve(edges.size());
  for (const auto& [here, hop] : std::views::reverse(edges)) {
    const double onward = hop.weight * paths[hop.to].onward;
    paths[here].onward += onward;
    shares.emplace_back(hop, paths[here].to_here * onward / all);
  }
  return shares;
}

std::vector<FileTopology::Run> FileTopology::runs_between(Vertex from, Vertex to, bool weighted) const {
  std::vector<std::pair<Hop, double>> shares = shares_between(from, to, weighted);
  std::ranges::sort(shares, {}, [](const auto& one) { return std::pair(one.first.direction, one.first.cable); });
  std::vector<Run> runs;
  for (const auto& [hop, share] : shares) {
    const Vertex end = hop.direction == Direction::up ? from : to;
    const bool is_uplink = neighbours_[end - ports_].uplinks.contains(CableId{hop.cable});
    const std::uint32_t cable = hop.cable - (is_uplink ? neighbours_[end - ports_].uplinks.first.index : 0);
    const bool continues =
        !runs.empty() && bundles_[hop.cable].first.index != hop.cable &&
        std::tuple(runs.back().first + runs.back().count, runs.back().is_uplink, runs.back().direction,
                   runs.back().share) == std::tuple(cable, is_uplink, hop.direction, share);
    if (!continues) runs.push_back({cable, 0, is_uplink, hop.direction, hop.tier, share});
    ++runs.back().count;
    if (!is_uplink && !facts_.delay_offsets.empty()) runs.back().delay_offset += facts_.delay_offsets[hop.cable];
  }
  return runs;
}

std::shared_ptr<const std::vector<FileTopology::Run>> FileTopology::kept_runs(Vertex from, Vertex to,
                                                                              bool weighted) const {
  const std::tuple key(neighbours_[from - ports_].twin, neighbours_[to - ports_].twin, weighted);
  {
    const std::shared_lock lock(kept_.mutex);
    if (const auto found = kept_.runs.find(key); found != kept_.runs.end()) return found->second;
  }
  auto runs = std::make_shared<const std::vector<Run>>(runs_between(from, to, weighted));
  const std::scoped_lock lock(kept_.mutex);
  if (kept_.count < most_kept_runs && kept_.runs.try_emplace(key, runs).second) kept_.count += runs->size() + 1;
  return runs;
}

/// This serves ports that have one cable each, while all their shortest paths are healthy.
bool FileTopology::spread_minimal(const Network& network, Vertex from, Vertex to, Route& route) const {
  if (to_switches_[from].size() != 1 || to_switches_[to].size() != 1) return false;
  const Hop& first = to_switches_[from][0];
  const Hop& last = to_switches_[to][0];
  const auto is_healthy = [&](std::uint32_t cable, std::uint32_t count) {
    return network.health.impaired({network.cable(cable), count}).empty();
  };
  if (!is_healthy(first.cable, 1) || !is_healthy(last.cable, 1)) return false;
  if (first.to != last.to) {
    const auto runs = kept_runs(first.to, last.to, network.is_adaptive());
    const auto first_of = [&](const Run& run) {
      const Vertex leaf = run.direction == Direction::up ? first.to : last.to;
      return run.first + (run.is_uplink ? neighbours_[leaf - ports_].uplinks.first.index : 0);
    };
    if (runs->empty() ||
        !std::ranges::all_of(*runs, [&](const Run& run) { return is_healthy(first_of(run), run.count); }))
      return false;
    const bool has_offsets = network.fabric.spec().physical_latency && !facts_.delay_offsets.empty();
    for (const Run& run : *runs) {
      const std::uint32_t cable = first_of(run);
      route.spans.push_back({{network.link(network.cable(cable), run.direction), run.count}, run.share});
      Seconds offset = has_offsets ? run.delay_offset : Seconds{};
      for (std::uint32_t place = 0; has_offsets && run.is_uplink && place < run.count; ++place)
        offset += facts_.delay_offsets[cable + place];
      route.latency += run.share * ((run.count * network.latency(run.tier)) + offset);
    }
  }
  take(network, first, 1, route);
  take(network, {to, last.cable, Direction::down, last.tier}, 1, route);
  return true;
}

}  // namespace lightcone
