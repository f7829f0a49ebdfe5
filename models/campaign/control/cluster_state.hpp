// Records what is broken in a group of sites during one replica, and which nodes the job runs on.
//
// As in `Placement`, a home is a node as the job's program names it, and its host is the node that does its work.

#pragma once

#include <set>
#include <utility>
#include <vector>

#include "campaign/faults/fault.hpp"
#include "step/site_change.hpp"
#include "workload/scheduler/scheduler.hpp"

namespace lightcone {

/// Besides the state itself, it collects for each site the changes that a step timer has yet to be told of.
///
/// Two kinds of impairment are kept from the timer. The first is crashes, because the job never runs on what has
/// crashed. The second is those that concern only idle homes: the model copies that an elastic job has dropped stay in
/// the timed step, as if their nodes were healthy.
class ClusterState {
 public:
  ClusterState(const Fabric& fabric, const Job& job);

  const Allocation& allocation() const { return allocation_; }
  const Placement& placement() const { return placement_; }

  std::uint32_t nodes_down() const { return nodes_down_; }
  std::uint32_t links_down() const { return health_.dead_cables(); }
  /// Returns true while a crash of the job's software lasts in the site.
  bool has_job_fault(std::uint32_t site) const { return sites_[site].job_faults > 0; }

  void impair(const Impairment& impairment, Blame blame);
  void repair(const Impairment& impairment);
  /// Returns the last fault that took a node down, slowed it, or killed one of its cables.
  Blame blame_for(NodeId node) const { return blames_[node]; }
  /// Returns true if the timed step has any slow part of the site, or any dead part of its network.
  bool is_damaged(std::uint32_t site) const { return !sites_[site].timed.empty(); }
  /// Returns, in order, the nodes that have such a part as their own.
  std::vector<NodeId> damaged_nodes(std::uint32_t site) const;
  /// Returns true if a part's death may by itself leave some node unfit.
  bool strikes_nodes(const Impairment& impairment) const {
    return impairment.capacity == 0 && !nodes_under(impairment).empty();
  }

  /// Only this many of a site's nodes, counted from the first, have arrived.
  std::uint32_t delivered(std::uint32_t site) const { return sites_[site].delivered; }
  void set_delivered(std::uint32_t site, std::uint32_t nodes) { sites_[site].delivered = nodes; }

  IdRange<NodeId> homes_of(std::uint32_t site_shard) const { return allocation_.homes_of(site_shard); }
  /// Returns the home whose work a host does, or nothing if the host does none of the job's work.
  std::optional<NodeId> job_home_on(NodeId host) const;
  /// Returns true if the site shard runs on this part. If none is given, any site shard counts.
  bool job_uses(Part part, std::optional<std::uint32_t> site_shard = std::nullopt) const;
  /// Returns false if the part belongs to particular nodes, and none of them is training for the site shard.
  bool carries_traffic(Part part, std::uint32_t site_shard) const;

  /// Returns true if this host does work of the site shard that is not idle.
  bool trains_on(NodeId host, std::uint32_t site_shard) const;

  /// Work leaves an avoided node at the next restart, if there is a spare. Each call with true needs one with false.
  void set_avoided(NodeId node, bool avoided);

  /// Returns the site's nodes that are down, cut off or avoided. The avoided ones count as slow.
  NodeProblems unfit_nodes(std::uint32_t site, CutOffRule cut_off_rule = CutOffRule::usual) const;

  /// Returns a scheduler for the site's present faults. It follows later moves, but no later faults or repairs.
  Scheduler scheduler(std::uint32_t site, CutOffRule cut_off_rule = CutOffRule::usual) const {
    return {fabric_, allocation_, placement_, site, unfit_nodes(site, cut_off_rule), delivered(site)};
  }
  void move(std::uint32_t site, std::span<const Placement::Move> moves);

  /// Sets which homes of a site shard are idle, because their model copies have been dropped.
  void set_idle(std::uint32_t site_shard, std::vector<NodeId> homes);
  bool is_idle(NodeId home) const { return is_idle_[home.index]; }

  /// Returns what has changed in a site since the last call, as one batch for a step timer.
  SiteChange take_change(std::uint32_t site) { return std::exchange(sites_[site].change, {.site = site}); }

 private:
  struct Site {
    int job_faults = 0;
    SiteChange change;
    std::uint32_t delivered = 0;
    std::size_t idle_homes = 0;
    /// These impairments are part of the timed step.
    std::vector<Impairment> timed;
    /// These are left out of it, because they concern only idle homes.
    std::vector<Impairment> untimed;
    NodeProblems down;
    /// The nodes that are cut off by the usual rule are found when they are first needed after a cable dies or is
    /// repaired.
    mutable std::optional<std::vector<NodeId>> cut_off;
  };

  /// Returns the nodes whose GPUs or own cables an impairment touches.
  std::vector<NodeId> nodes_under(const Impairment& impairment) const;
  bool concerns_only_idle(const Site& site, const Impairment& impairment) const;
  void sort_impairments(Site& site) const;
  void add_to_site(Site& site, const Impairment& impairment) const;
  static void remove_from_site(Site& site, const Impairment& impairment);
  void count_crash(const Impairment& impairment, int change);

  const Fabric& fabric_;
  Allocation allocation_;
  Health health_;
  Placement placement_;
  /// A GPU is counted once for each crash that covers it.
  IdVector<NodeId, int> dead_gpus_;
  std::uint32_t nodes_down_ = 0;
  std::multiset<NodeId> avoided_;
  IdVector<NodeId, Blame> blames_;
  /// This lists the idle homes of each site shard, and `is_idle_` has a flag for each home.
  std::vector<std::vector<NodeId>> idle_;
  std::vector<bool> is_idle_;
  std::vector<Site> sites_;
};

}  // namespace lightcone
