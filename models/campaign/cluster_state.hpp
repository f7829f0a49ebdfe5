#pragma once

#include <set>
#include <utility>
#include <vector>

#include "fabric/router.hpp"
#include "reliability/spares.hpp"
#include "workload/job.hpp"

namespace lightcone {

/// All that sets one site's step time, apart from what never changes. Sorted, so that equal states compare equal.
struct SiteState {
  std::vector<Impairment> impairments;
  std::vector<Placement::Move> moves;

  std::size_t damage() const { return impairments.size() + moves.size(); }
  friend auto operator<=>(const SiteState&, const SiteState&) = default;
};

/// What has happened to a site since its step time was last asked for.
struct SiteChanges {
  std::vector<Impairment> impairments;  // that began or ended
  std::vector<NodeId> moved;            // homes
  std::vector<NodeId> vacated;          // the hosts that they left
  Seconds until{};                      // the present, from the start of the run

  bool empty() const { return impairments.empty() && moved.empty(); }
};

/// What is broken during a replica, and where the job runs.
///
/// A step does not feel all of it. The job never runs on what has crashed. And the replicas that an elastic job has
/// dropped stay in its step, as if the faults that concern only their nodes were repaired.
class ClusterState {
 public:
  ClusterState(const Fabric& fabric, const Job& job);

  /// With the health that a step feels.
  Router router() const { return {fabric_, felt_, placement_}; }

  std::uint32_t nodes_down() const { return nodes_down_; }
  std::uint32_t links_down() const { return health_.dead_cables(); }
  bool has_job_fault(std::uint32_t site) const { return sites_[site].job_faults > 0; }

  void impair(const Impairment& impairment);
  void repair(const Impairment& impairment);

  IdRange<NodeId> homes_of(std::uint32_t crew) const { return fabric_.cluster().homes_of(crew, job_nodes_); }
  /// The home whose work a host does, if that is one of the job's.
  std::optional<NodeId> job_node_on(NodeId host) const;
  /// True if a crew, or else any, runs on this GPU, node, job or group of nodes.
  bool job_uses(Part part, std::optional<std::uint32_t> crew = std::nullopt) const;
  /// True unless all that this part of the network serves is nodes that do not train for the crew.
  bool carries_traffic(Part part, std::uint32_t crew) const;

  /// Work leaves a node that is shunned at the next restart, if there is a spare.
  void shun(NodeId node, bool shunned);

  Ailments ailments(std::uint32_t site, Caution caution = Caution::usual) const;

  /// The moves with which a crew would restart.
  Staffing plan_staffing(std::uint32_t crew, Caution caution = Caution::usual, bool elastic = false) const;
  void move(std::uint32_t site, std::span<const Placement::Move> moves);

  /// The homes of a crew's replicas that are away.
  void set_idle(std::uint32_t crew, std::set<NodeId> homes);

  SiteChanges take_changes(std::uint32_t site) { return std::exchange(sites_[site].changes, {}); }
  /// Of a crew's whole site.
  SiteState state_of(std::uint32_t crew) const;

 private:
  struct Site {
    int job_faults = 0;
    SiteChanges changes;
    std::set<NodeId> idle;
    std::vector<Impairment> felt;
    std::vector<Impairment> unfelt;  // because of the idle homes
  };

  /// The nodes whose GPUs or own cables an impairment touches.
  std::vector<NodeId> nodes_under(const Impairment& impairment) const;
  bool concerns_only_idle(const Site& site, const Impairment& impairment) const;
  void file(Site& site, const Impairment& impairment);
  void unfile(Site& site, const Impairment& impairment);
  void count_crash(const Impairment& impairment, int change);

  const Fabric& fabric_;
  std::uint32_t job_nodes_;
  Health health_;
  Health felt_;
  Placement placement_;
  IdVector<NodeId, int> dead_gpus_;  // counting each once for each fault
  std::uint32_t nodes_down_ = 0;
  std::multiset<NodeId> shunned_;
  std::vector<Site> sites_;
};

}  // namespace lightcone
