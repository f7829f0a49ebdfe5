#include "campaign/cluster_state.hpp"

#include <algorithm>

namespace lightcone {

ClusterState::ClusterState(const Fabric& fabric, const Job& job)
    : fabric_(fabric),
      job_nodes_(job.nodes_per_site),
      health_(fabric),
      placement_(job.placement),
      dead_gpus_(fabric.cluster().nodes()),
      job_faults_(fabric.cluster().sites),
      changes_(fabric.cluster().sites) {}

void ClusterState::impair(const Impairment& impairment) {
  health_.add(impairment);
  note(impairment, 1);
}

void ClusterState::repair(const Impairment& impairment) {
  health_.remove(impairment);
  note(impairment, -1);
}

bool ClusterState::job_uses(Part part) const {
  if (part.kind == PartKind::job || part.kind == PartKind::site) return true;
  const Cluster& cluster = fabric_.cluster();
  const std::optional<NodeId> home =
      placement_.home_of(part.kind == PartKind::gpu ? cluster.node_of({part.index}) : NodeId{part.index});
  return home && home->index % cluster.nodes_per_site < job_nodes_;
}

bool ClusterState::staff(std::uint32_t site, Caution caution) {
  if (job_faults_[site] > 0) return false;
  const Staffing staffing = staff_site(fabric_, health_, placement_, site, job_nodes_, caution);
  if (!staffing.complete) return false;
  for (const Placement::Move& move : staffing.moves) {
    changes_[site].vacated.push_back(placement_.host_of(move.home));
    placement_.move(move);
    changes_[site].moved.push_back(move.home);
  }
  return true;
}

SiteState ClusterState::state_of(std::uint32_t site) const {
  SiteState state;
  std::ranges::copy_if(health_.impairments(), std::back_inserter(state.impairments), [&](const Impairment& impairment) {
    return !impairment.is_crash() && site_of(fabric_, impairment.part) == site;
  });
  std::ranges::copy_if(placement_.moves(), std::back_inserter(state.moves),
                       [&](const Placement::Move& move) { return fabric_.cluster().site_of(move.home) == site; });
  std::sort(state.impairments.begin(), state.impairments.end());
  std::ranges::sort(state.moves);
  return state;
}

/// The job never runs on what has crashed, so a crash changes no step time.
void ClusterState::note(const Impairment& impairment, int change) {
  const std::uint32_t site = site_of(fabric_, impairment.part);
  if (!impairment.is_crash()) {
    changes_[site].impairments.push_back(impairment);
    return;
  }
  if (impairment.part.kind == PartKind::job) job_faults_[site] += change;
  for (const GpuId gpu : footprint_of(fabric_, impairment).gpus) {
    int& dead = dead_gpus_[fabric_.cluster().node_of(gpu)];
    nodes_down_ += (dead + change > 0 ? 1 : 0) - (dead > 0 ? 1 : 0);
    dead += change;
  }
}

}  // namespace lightcone
