#include "campaign/cluster_state.hpp"

#include <algorithm>

namespace lightcone {

ClusterState::ClusterState(const Fabric& fabric, const Job& job)
    : fabric_(fabric),
      job_nodes_(job.nodes_per_site),
      health_(fabric),
      felt_(fabric),
      placement_(job.placement),
      dead_gpus_(fabric.cluster().nodes()),
      sites_(fabric.cluster().sites) {}

void ClusterState::impair(const Impairment& impairment) {
  health_.add(impairment);
  if (impairment.is_crash()) {
    count_crash(impairment, 1);
  } else {
    file(sites_[site_of(fabric_, impairment.part)], impairment);
  }
}

void ClusterState::repair(const Impairment& impairment) {
  health_.remove(impairment);
  if (impairment.is_crash()) {
    count_crash(impairment, -1);
  } else {
    unfile(sites_[site_of(fabric_, impairment.part)], impairment);
  }
}

std::optional<NodeId> ClusterState::job_node_on(NodeId host) const {
  const std::optional<NodeId> home = placement_.home_of(host);
  return home && home->index % fabric_.cluster().nodes_per_site < job_nodes_ ? home : std::nullopt;
}

bool ClusterState::job_uses(Part part, std::optional<std::uint32_t> crew) const {
  return part.kind == PartKind::job || std::ranges::any_of(nodes_under({part}), [&](NodeId host) {
           const std::optional<NodeId> home = job_node_on(host);
           return home && (!crew || homes_of(*crew).contains(*home));
         });
}

bool ClusterState::carries_traffic(Part part, std::uint32_t crew) const {
  const std::vector<NodeId> hosts = nodes_under({part});
  const std::set<NodeId>& idle = sites_[site_of(fabric_, part)].idle;
  return hosts.empty() || std::ranges::any_of(hosts, [&](NodeId host) {
           const std::optional<NodeId> home = job_node_on(host);
           return home && homes_of(crew).contains(*home) && !idle.contains(*home);
         });
}

void ClusterState::shun(NodeId node, bool shunned) {
  if (shunned) {
    shunned_.insert(node);
  } else {
    shunned_.extract(node);
  }
}

Ailments ClusterState::ailments(std::uint32_t site, Caution caution) const {
  Ailments unfit = unfit_nodes(fabric_, health_, site, caution);
  for (const NodeId node : shunned_) {
    if (fabric_.cluster().site_of(node) == site) unfit.emplace(node, Ailment::slow);
  }
  return unfit;
}

Staffing ClusterState::plan_staffing(std::uint32_t crew, Caution caution, bool elastic) const {
  const std::uint32_t site = fabric_.cluster().site_of_worker(crew);
  const Ailments unfit = ailments(site, caution);
  if (!elastic && fabric_.cluster().workers_per_site == 1)
    return staff_site(fabric_, placement_, site, job_nodes_, unfit);
  return staff_site_freely(fabric_, placement_, homes_of(crew), job_nodes_, unfit);
}

void ClusterState::move(std::uint32_t site, std::span<const Placement::Move> moves) {
  for (const Placement::Move& move : moves) {
    sites_[site].changes.vacated.push_back(placement_.host_of(move.home));
    placement_.move(move);
    sites_[site].changes.moved.push_back(move.home);
  }
}

void ClusterState::set_idle(std::uint32_t crew, std::set<NodeId> homes) {
  Site& own = sites_[fabric_.cluster().site_of_worker(crew)];
  if (homes.empty() && own.idle.empty()) return;
  std::erase_if(own.idle, [&](NodeId home) { return homes_of(crew).contains(home); });
  own.idle.merge(homes);
  std::vector<Impairment> misfiled;
  for (const std::vector<Impairment>* list : {&own.felt, &own.unfelt}) {
    std::ranges::copy_if(*list, std::back_inserter(misfiled), [&](const Impairment& impairment) {
      return concerns_only_idle(own, impairment) == (list == &own.felt);
    });
  }
  for (const Impairment& impairment : misfiled) unfile(own, impairment);
  for (const Impairment& impairment : misfiled) file(own, impairment);
}

SiteState ClusterState::state_of(std::uint32_t crew) const {
  const std::uint32_t site = fabric_.cluster().site_of_worker(crew);
  SiteState state{sites_[site].felt, {}};
  std::ranges::copy_if(placement_.moves(), std::back_inserter(state.moves),
                       [&](const Placement::Move& move) { return fabric_.cluster().site_of(move.home) == site; });
  std::sort(state.impairments.begin(), state.impairments.end());
  std::ranges::sort(state.moves);
  return state;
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
  if (site.idle.empty()) return false;
  bool any = false;
  for (const NodeId host : nodes_under(impairment)) {
    if (!job_node_on(host)) continue;
    if (!site.idle.contains(placement_.home_of(host).value())) return false;
    any = true;
  }
  return any;
}

void ClusterState::file(Site& site, const Impairment& impairment) {
  if (concerns_only_idle(site, impairment)) {
    site.unfelt.push_back(impairment);
    return;
  }
  site.felt.push_back(impairment);
  felt_.add(impairment);
  site.changes.impairments.push_back(impairment);
}

void ClusterState::unfile(Site& site, const Impairment& impairment) {
  if (const auto found = std::ranges::find(site.unfelt, impairment); found != site.unfelt.end()) {
    site.unfelt.erase(found);
    return;
  }
  site.felt.erase(std::ranges::find(site.felt, impairment));
  felt_.remove(impairment);
  site.changes.impairments.push_back(impairment);
}

void ClusterState::count_crash(const Impairment& impairment, int change) {
  if (impairment.part.kind == PartKind::job) sites_[impairment.part.index].job_faults += change;
  for (const GpuId gpu : footprint_of(fabric_, impairment).gpus) {
    int& dead = dead_gpus_[fabric_.cluster().node_of(gpu)];
    nodes_down_ += (dead + change > 0 ? 1 : 0) - (dead > 0 ? 1 : 0);
    dead += change;
  }
}

}  // namespace lightcone
