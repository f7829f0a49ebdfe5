// Describes a change to a site's health and placement, and the states that such changes add up to.
//
// As in `Placement`, a home is a node as the job's program names it, and its host is the node that does its work.

#pragma once

#include <vector>

#include "fabric/router.hpp"
#include "workload/job.hpp"

namespace lightcone {

struct ImpairmentChange {
  Impairment impairment;
  /// This is false if the impairment ends, in which case it must have begun before.
  bool begins = true;
};

/// A batch of events in one site, which are timed together. Each list is in the order in which they happened.
///
/// A batch holds no crashes of GPUs or nodes, because a job never runs on those. It holds the moves that they lead to.
struct SiteChange {
  std::uint32_t site = 0;
  std::vector<ImpairmentChange> impairments;
  std::vector<Placement::Move> moves;
  /// The batch is applied this long after the start of the campaign.
  Seconds at{};

  bool empty() const { return impairments.empty() && moves.empty(); }
};

/// Lists how one site differs from a healthy one. The lists are sorted, so that equal states compare equal.
struct SiteState {
  std::vector<Impairment> impairments;
  std::vector<Placement::Move> moves;

  /// Work that returns to its usual host in `placement` no longer counts as moved.
  void apply(const SiteChange& change, const Placement& placement);

  std::size_t damage() const { return impairments.size() + moves.size(); }
  friend auto operator<=>(const SiteState&, const SiteState&) = default;
};

/// Keeps the health and the placement of all sites up to date, in the form that routing needs.
class FabricState {
 public:
  FabricState(const Fabric& fabric, Placement placement)
      : fabric_(&fabric), health_(fabric), placement_(std::move(placement)) {}

  void apply(const SiteChange& change);

  Router router() const { return {*fabric_, health_, placement_}; }

  /// Returns the homes whose work an applied change has moved, or whose GPUs it has made slower or faster.
  std::vector<NodeId> homes_with_changed_gpus(const SiteChange& change) const;

 private:
  const Fabric* fabric_;
  Health health_;
  Placement placement_;
};

/// Lists the actors that have GPUs on each home node.
Lists<ActorId> actors_by_node(const Program& program, const Cluster& cluster);

}  // namespace lightcone
