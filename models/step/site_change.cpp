// Applies changes to the state of a site or a fabric, and finds the nodes and actors that they concern.

#include "step/site_change.hpp"

#include <algorithm>

namespace lightcone {

void SiteState::apply(const SiteChange& change, const Placement& placement) {
  for (const auto& [impairment, begins] : change.impairments) {
    const auto place = std::lower_bound(impairments.begin(), impairments.end(), impairment);
    if (begins) {
      impairments.insert(place, impairment);
    } else {
      impairments.erase(place);
    }
  }
  for (const Placement::Move& move : change.moves) {
    std::erase_if(moves, [&](const Placement::Move& earlier) { return earlier.home == move.home; });
    if (move.host != placement.usual_host_of(move.home)) moves.insert(std::ranges::lower_bound(moves, move), move);
  }
}

void FabricState::apply(const SiteChange& change) {
  for (const auto& [impairment, begins] : change.impairments) {
    if (begins) {
      health_.add(impairment);
    } else {
      health_.remove(impairment);
    }
  }
  for (const Placement::Move& move : change.moves) placement_.move(move);
}

std::vector<NodeId> FabricState::homes_with_changed_gpus(const SiteChange& change) const {
  std::vector<NodeId> homes;
  homes.reserve(change.moves.size());
  for (const Placement::Move& move : change.moves) homes.push_back(move.home);
  for (const ImpairmentChange& one : change.impairments) {
    const IdRange<GpuId> gpus = footprint_of(*fabric_, one.impairment).gpus;
    for (const GpuId gpu : gpus) {
      const std::optional<NodeId> home = placement_.home_of(fabric_->cluster().node_of(gpu));
      if (home && (homes.empty() || homes.back() != *home)) homes.push_back(*home);
    }
  }
  return homes;
}

Lists<ActorId> actors_by_node(const Program& program, const Cluster& cluster) {
  std::vector<std::pair<std::uint32_t, ActorId>> pairs;
  for (const ActorId id : program.actors().ids()) {
    for (const GpuId gpu : program.actors()[id].gpus) {
      const std::pair pair(cluster.node_of(gpu).index, id);
      if (pairs.empty() || pairs.back() != pair) pairs.push_back(pair);
    }
  }
  return {cluster.nodes(), pairs};
}

}  // namespace lightcone
