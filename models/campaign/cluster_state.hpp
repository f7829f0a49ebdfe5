#pragma once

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
class ClusterState {
 public:
  ClusterState(const Fabric& fabric, const Job& job);

  Router router() const { return {fabric_, health_, placement_}; }
  std::uint32_t nodes_down() const { return nodes_down_; }
  std::uint32_t links_down() const { return health_.dead_cables(); }

  void impair(const Impairment& impairment);
  void repair(const Impairment& impairment);

  /// True if the job runs on this GPU, node, job or site.
  bool job_uses(Part part) const;

  /// Moves a site's work off the nodes that are unfit. False if the job cannot start there yet.
  bool staff(std::uint32_t site, Caution caution = Caution::usual);

  SiteChanges take_changes(std::uint32_t site) { return std::exchange(changes_[site], {}); }
  SiteState state_of(std::uint32_t site) const;

 private:
  void note(const Impairment& impairment, int change);

  const Fabric& fabric_;
  std::uint32_t job_nodes_;
  Health health_;
  Placement placement_;
  IdVector<NodeId, int> dead_gpus_;  // counting each once for each fault
  std::vector<int> job_faults_;      // by site
  std::uint32_t nodes_down_ = 0;
  std::vector<SiteChanges> changes_;
};

}  // namespace lightcone
