// Applies faults, repairs and moves to the state of a group of sites, and finds whose work they concern.

#include "campaign/control/cluster_state.hpp"

#include <algorithm>

namespace lightcone {

ClusterState::ClusterState(const Fabric& fabric, const Job& job)
    : fabric_(fabric),
      allocation_(fabric.cluster(), job),
      health_(fabric),
      placement_(job.placement),
      dead_gpus_(fabric.cluster().nodes()),
      blames_(fabric.cluster().nodes()),
      idle_(fabric.cluster().workers()),
      is_idle_(fabric.cluster().nodes()),
      sites_(fabric.cluster().sites) {
  for (std::uint32_t site = 0; site < sites_.size(); ++site) {
    sites_[site].change.site = site;
    sites_[site].delivered = fabric.cluster().nodes_per_site;
  }
}

void ClusterState::impair(const Impairment& impairment, Blame blame) {
  if (impairment.capacity == 0 || !is_network(impairment.part.kind)) {
    for (const NodeId node : nodes_under(impairment)) {
      if (dead_gpus_[node] == 0) blames_[node] = blame;
    }
  }
  health_.add(impairment);
  if (impairment.is_crash()) {
    count_crash(impairment, 1);
  } else {
    Site& site = sites_[site_of(fabric_, impairment.part)];
    if (impairment.capacity == 0) site.cut_off.reset();
    add_to_site(site, impairment);
  }
}

void ClusterState::repair(const Impairment& impairment) {
  health_.remove(impairment);
  if (impairment.is_crash()) {
    count_crash(impairment, -1);
  } else {
    Site& site = sites_[site_of(fabric_, impairment.part)];
    if (impairment.capacity == 0) site.cut_off.reset();
    remove_from_site(site, impairment);
  }
}

std::optional<NodeId> ClusterState::job_home_on(NodeId host) const {
  const std::optional<NodeId> home = placement_.home_of(host);
  return home && allocation_.is_home(*home) ? home : std::nullopt;
}

bool ClusterState::job_uses(Part part, std::optional<std::uint32_t> site_shard) const {
  return part.kind == PartKind::job || std::ranges::any_of(nodes_under({part}), [&](NodeId host) {
           const std::optional<NodeId> home = job_home_on(host);
           return home && (!site_shard || homes_of(*site_shard).contains(*home));
         });
}

bool ClusterState::carries_traffic(Part part, std::uint32_t site_shard) const {
  const std::vector<NodeId> hosts = nodes_under({part});
  return hosts.empty() || std::ranges::any_of(hosts, [&](NodeId host) { return trains_on(host, site_shard); });
}

bool ClusterState::trains_on(NodeId host, std::uint32_t site_shard) const {
  const std::optional<NodeId> home = job_home_on(host);
  return home && homes_of(site_shard).contains(*home) && !is_idle(*home);
}

void ClusterState::set_avoided(NodeId node, bool avoided) {
  if (avoided) {
    avoided_.insert(node);
  } else {
    avoided_.extract(node);
  }
}

std::vector<NodeId> ClusterState::damaged_nodes(std::uint32_t site) const {
  std::vector<NodeId> nodes;
  for (const Impairment& impairment : sites_[site].timed)
    std::ranges::copy(nodes_under(impairment), std::back_inserter(nodes));
  std::ranges::sort(nodes);
  return nodes;
}

NodeProblems ClusterState::unfit_nodes(std::uint32_t site, CutOffRule cut_off_rule) const {
  const Site& own = sites_[site];
  if (!own.cut_off) own.cut_off = cut_off_nodes(fabric_, health_, site, CutOffRule::usual);
  NodeProblems unfit = own.down;
  for (const NodeId node :
       cut_off_rule == CutOffRule::usual ? *own.cut_off : cut_off_nodes(fabric_, health_, site, cut_off_rule))
    unfit.emplace(node, NodeProblem::cut_off);
  for (const NodeId node : avoided_) {
    if (fabric_.cluster().site_of(node) == site) unfit.emplace(node, NodeProblem::slow);
  }
  return unfit;
}

void ClusterState::move(std::uint32_t site, std::span<const Placement::Move> moves) {
  for (const Placement::Move& move : moves) {
    placement_.move(move);
    sites_[site].change.moves.push_back(move);
  }
}

void ClusterState::set_idle(std::uint32_t site_shard, std::vector<NodeId> homes) {
  Site& own = sites_[fabric_.cluster().site_of_worker(site_shard)];
  if (homes.empty() && own.idle_homes == 0) return;
  for (const NodeId home : idle_[site_shard]) is_idle_[home.index] = false;
  for (const NodeId home : homes) is_idle_[home.index] = true;
  own.idle_homes += homes.size() - idle_[site_shard].size();
  idle_[site_shard] = std::move(homes);
  sort_impairments(own);
}

/// Puts each of a site's impairments among the timed or the untimed ones, as it now belongs.
void ClusterState::sort_impairments(Site& site) const {
  std::vector<Impairment> in_wrong_list;
  for (const std::vector<Impairment>* list : {&site.timed, &site.untimed}) {
    std::ranges::copy_if(*list, std::back_inserter(in_wrong_list), [&](const Impairment& impairment) {
      return concerns_only_idle(site, impairment) == (list == &site.timed);
    });
  }
  for (const Impairment& impairment : in_wrong_list) remove_from_site(site, impairment);
  for (const Impairment& impairment : in_wrong_list) add_to_site(site, impairment);
}

std::vector<NodeId> ClusterState::nodes_under(const Impairment& impairment) const {
  const Cluster& cluster = fabric_.cluster();
  const Footprint footprint = footprint_of(fabric_, impairment);
  std::vector<NodeId> nodes;
  for (std::uint32_t gpu = 0; gpu < footprint.gpus.count; gpu += cluster.gpus_per_node) {
    nodes.push_back(cluster.node_of(footprint.gpus[gpu]));
  }
  for (const CableId id : footprint.cables) {
    for (const End end : {fabric_.inventory().cables[id].lower, fabric_.inventory().cables[id].upper}) {
      if (const auto node = node_at_end(fabric_, end)) nodes.push_back(*node);
    }
  }
  return nodes;
}

bool ClusterState::concerns_only_idle(const Site& site, const Impairment& impairment) const {
  if (site.idle_homes == 0) return false;
  bool any = false;
  for (const NodeId host : nodes_under(impairment)) {
    if (!job_home_on(host)) continue;
    if (!is_idle(placement_.home_of(host).value())) return false;
    any = true;
  }
  return any;
}

void ClusterState::add_to_site(Site& site, const Impairment& impairment) const {
  if (concerns_only_idle(site, impairment)) {
    site.untimed.push_back(impairment);
    return;
  }
  site.timed.push_back(impairment);
  site.change.impairments.push_back({impairment, true});
}

void ClusterState::remove_from_site(Site& site, const Impairment& impairment) {
  if (const auto found = std::ranges::find(site.untimed, impairment); found != site.untimed.end()) {
    site.untimed.erase(found);
    return;
  }
  site.timed.erase(std::ranges::find(site.timed, impairment));
  site.change.impairments.push_back({impairment, false});
}

void ClusterState::count_crash(const Impairment& impairment, int change) {
  if (impairment.part.kind == PartKind::job) sites_[impairment.part.index].job_faults += change;
  for (const GpuId gpu : footprint_of(fabric_, impairment).gpus) {
    const NodeId node = fabric_.cluster().node_of(gpu);
    const bool was_down = dead_gpus_[node] > 0;
    dead_gpus_[node] += change;
    if (was_down == (dead_gpus_[node] > 0)) continue;
    nodes_down_ += change;
    NodeProblems& down = sites_[fabric_.cluster().site_of(node)].down;
    if (was_down) {
      down.erase(node);
    } else {
      down.emplace(node, NodeProblem::down);
    }
  }
}

}  // namespace lightcone
