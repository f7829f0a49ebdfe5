// Finds the cables of a fabric from a file that adaptive routing loads alike.

#include "fabric/topologies/file_bundles.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <utility>

namespace lightcone {
namespace {

/// Lists a number for the far end of each of a switch's cables, with the cable's tier.
using Ends = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

bool joins_switches(const Cable& cable) { return cable.lower.kind == End::network_switch; }

/// Gives each switch a number, which it shares with those that have the same cables down to switches of the same
/// `kinds`. The number is 0 for a switch that has no such cable, or that has a node below it.
std::vector<std::uint32_t> number_by_downlinks(const Blueprint& blueprint, std::span<const std::uint32_t> kinds) {
  std::vector<Ends> below(blueprint.switches.size());
  for (const Cable& cable : blueprint.cables) {
    if (joins_switches(cable))
      below[cable.upper.index].emplace_back(kinds[cable.lower.index], std::uint32_t{cable.position.tier});
  }
  for (const Cable& cable : blueprint.cables) {
    if (cable.lower.kind == End::nic) below[cable.upper.index].clear();
  }
  std::map<Ends, std::uint32_t> known{{{}, 0}};
  std::vector<std::uint32_t> numbers;
  numbers.reserve(below.size());
  for (Ends& ends : below) {
    std::ranges::sort(ends);
    numbers.push_back(known.try_emplace(std::move(ends), size32(known)).first->second);
  }
  return numbers;
}

/// Splits a range of `cables` into runs, in which each `continues` the one before it.
template <class Continues>
std::vector<IdRange<CableId>> runs_of(const std::vector<Cable>& cables, IdRange<CableId> range, Continues continues) {
  std::vector<IdRange<CableId>> runs;
  for (const CableId id : range) {
    if (runs.empty() || !continues(cables[id.index - 1], cables[id.index])) runs.push_back({id, 0});
    ++runs.back().count;
  }
  return runs;
}

}  // namespace

std::vector<IdRange<CableId>> find_bundles(const Blueprint& blueprint) {
  const std::vector<Cable>& cables = blueprint.cables;
  std::vector<std::uint32_t> kinds(blueprint.switches.size());
  std::iota(kinds.begin(), kinds.end(), 0);
  const std::vector<std::uint32_t> pods = number_by_downlinks(blueprint, kinds);
  // A switch that is in no pod, such as a leaf, is of a kind by itself.
  for (std::uint32_t& kind : kinds) kind = pods[kind] != 0 ? pods[kind] : size32(pods) + 1 + kind;
  const std::vector<std::uint32_t> reaches = number_by_downlinks(blueprint, kinds);

  const auto of_one_switch = [](const Cable& before, const Cable& cable) {
    return joins_switches(cable) && cable.lower == before.lower && cable.position.tier == before.position.tier;
  };
  const auto of_one_pod = [&](const Cable& before, const Cable& cable) {
    if (!joins_switches(before) || !joins_switches(cable) || pods[cable.lower.index] == 0)
      return of_one_switch(before, cable);
    return pods[cable.lower.index] == pods[before.lower.index] && cable.position.tier == before.position.tier &&
           cable.region == before.region;
  };
  std::vector<IdRange<CableId>> bundles;
  for (const IdRange<CableId> pod : runs_of(cables, {{0}, size32(cables)}, of_one_pod)) {
    // The uplinks are alike if all lead to switches at the top that have as many cables to each pod.
    const std::uint32_t reach = reaches[cables[pod.first.index].upper.index];
    const bool is_even =
        std::ranges::all_of(std::span(cables).subspan(pod.first.index, pod.count), [&](const Cable& one) {
          return reach != 0 && reaches[one.upper.index] == reach &&
                 blueprint.switches[one.upper.index].uplinks.count == 0;
        });
    for (const IdRange<CableId> bundle : is_even ? std::vector{pod} : runs_of(cables, pod, of_one_switch))
      bundles.insert(bundles.end(), bundle.count, bundle);
  }
  return bundles;
}

}  // namespace lightcone
