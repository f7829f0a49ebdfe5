// This file maps a dead part to the nodes that go down with it, and those nodes to copies of the job's state.

#include "campaign/faults/fault_reach.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "workload/scheduler/allocation.hpp"

namespace lightcone {
namespace {

std::vector<NodeId> nodes_of(const Cluster& cluster, IdRange<GpuId> gpus) {
  std::vector<NodeId> nodes;
  for (std::uint32_t gpu = 0; gpu < gpus.count; gpu += cluster.gpus_per_node)
    nodes.push_back(cluster.node_of(gpus[gpu]));
  return nodes;
}

}  // namespace

std::vector<NodeId> nodes_lost_with(const Fabric& fabric, Part part) {
  Footprint footprint = footprint_of(fabric, {part});
  if (!is_network(part.kind)) return nodes_of(fabric.cluster(), footprint.gpus);
  std::ranges::sort(footprint.cables);
  const auto is_lost = [&](NicId nic) {
    const CableList cables = fabric.inventory().cables_of(nic);
    const auto is_live = [&](CableId own) { return !std::ranges::binary_search(footprint.cables, own); };
    return fabric.spec().is_nic_lost(std::ranges::count_if(cables, is_live), cables.size());
  };
  std::vector<NodeId> nodes;
  for (const CableId cable : footprint.cables) {
    const End lower = fabric.inventory().cables[cable].lower;
    if (lower.kind != End::nic) continue;
    const NodeId node = fabric.node_of({lower.index});
    std::uint32_t lost = 0;
    for (const NicId nic : fabric.nics_of(node)) lost += is_lost(nic) ? 1 : 0;
    if (lost > fabric.spec().dispensable_nics()) nodes.push_back(node);
  }
  std::sort(nodes.begin(), nodes.end());
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

FaultReach ReachFinder::of(Part part, double nodes_share, bool random) const {
  const Cluster& cluster = fabric_.cluster();
  if (part.kind == PartKind::job || (is_network(part.kind) && recovery_.stops_on_link_fault))
    return of_software(site_of(fabric_, part), random && part.kind == PartKind::job);

  FaultReach reach;
  // The job's lost nodes are counted by site shard, and within that by copy.
  std::map<std::uint32_t, std::map<std::uint32_t, int>> nodes_hit;
  const Allocation allocation(cluster, job_);
  for (const NodeId host : hosts_stopped(part)) {
    const std::optional<NodeId> home = state_.job_home_on(host);
    if (!home) continue;
    ++reach.nodes;
    auto& copies = nodes_hit[allocation.shard_of(*home)];
    if (copies_per_site_shard() == 1) {
      ++copies[0];
      continue;
    }
    for (const std::uint32_t copy : job_.copies.on_node[allocation.place_in_shard(*home)]) ++copies[copy];
  }

  const auto chance = [&](double nodes) { return 1 - std::pow(1 - nodes_share, nodes); };
  reach.any = chance(static_cast<double>(reach.nodes));
  reach.whole_site = nodes_hit.size() == cluster.workers_per_site ? 1 : 0;
  for (const auto& [site_shard, copies] : nodes_hit) {
    double all = copies.size() == copies_per_site_shard() ? 1 : 0;
    for (const auto& [copy, nodes] : copies) {
      reach.copies += chance(nodes);
      all *= chance(nodes);
    }
    reach.site_shards += all;
    reach.whole_site *= all;
    if (all == 1) reach.lost_site_shards.push_back(site_shard);
  }
  return reach;
}

/// Returns the reach of a fault that stops the job's processes and leaves their nodes up.
FaultReach ReachFinder::of_software(std::uint32_t site, bool one_site_shard) const {
  const std::uint32_t in_site = fabric_.cluster().workers_per_site;
  const std::uint32_t site_shards = one_site_shard ? 1 : in_site;
  FaultReach reach{.any = 1,
                   .copies = 1.0 * site_shards * copies_per_site_shard(),
                   .site_shards = 1.0 * site_shards,
                   .whole_site = site_shards == in_site ? 1.0 : 0.0,
                   .needs_restart = true};
  for (std::uint32_t site_shard = 0; site_shards == in_site && site_shard < site_shards; ++site_shard)
    reach.lost_site_shards.push_back((site * in_site) + site_shard);
  return reach;
}

/// Returns the nodes whose work a part's death stops. For a scale-up link, that is its whole domain.
std::vector<NodeId> ReachFinder::hosts_stopped(Part part) const {
  const IdRange<GpuId> domain = domain_struck_by(fabric_, part);
  return domain.count > 0 ? nodes_of(fabric_.cluster(), domain) : nodes_lost_with(fabric_, part);
}

}  // namespace lightcone
