// Moves a job's work off unfit nodes, and back again. Restarts, repacks, evictions and the model copies of an elastic
// job all get their nodes here.
//
// A "home" is a node's worth of the job's work, and its "host" is the node that runs it. A "block" is the run of homes
// that the first placement put in one scale-up domain, and a "group" is a run that communicates in every layer.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "fabric/placement.hpp"
#include "workload/scheduler/allocation.hpp"
#include "workload/scheduler/unfit_nodes.hpp"

namespace lightcone {

/// Says what stays together in a scale-up domain, with the best first.
enum class Cohesion : std::uint8_t { blocks, groups, none };

/// Lists the homes that should move, with their new hosts.
struct MovePlan {
  std::vector<Placement::Move> moves;
  /// This is false if some work is left on a node that is down or has not arrived.
  bool complete = true;
  /// This is false if some work has found no node that is fit or only slow.
  bool all_fit = true;
  /// The worst that any of the planned homes has.
  Cohesion cohesion = Cohesion::blocks;
  /// The unfit nodes that keep work out of its usual domain. Those that do more harm come later.
  std::vector<NodeId> displaced_by;
};

/// Plans moves within one site. It tries these for each block, and takes the first that has enough fit and free nodes:
///
/// 1. The block's usual domain, then the domain that it is in, then the nearest other domain.
/// 2. The same three for each of its groups by itself.
/// 3. The same three for each node by itself, which splits a group.
///
/// A slow node is used only where the group would otherwise be split. Work that finds no node stays where it is.
/// Circuit switches move whole cubes, which take the place of nodes here.
class Scheduler {
 public:
  /// Only the site's first `delivered` nodes have arrived. The scheduler sees later changes of `placement`.
  Scheduler(const Fabric& fabric, const Allocation& allocation, const Placement& placement, std::uint32_t site,
            NodeProblems unfit, std::uint32_t delivered);

  /// Returns the moves with which these homes would restart. Its cost does not grow with the homes that stay.
  MovePlan place(IdRange<NodeId> homes) const { return place(misplaced(homes), Cohesion::none); }

  /// Returns the homes of each block that has an unfit host, or that may now be able to go back. They are sorted.
  std::vector<NodeId> misplaced(IdRange<NodeId> homes) const;

  /// Places some sorted homes anew, with at least the cohesion `least`, while all other work stays where it is. They
  /// may also swap hosts with the sorted homes `lenders`, which are idle.
  MovePlan place(std::span<const NodeId> homes, Cohesion least, std::span<const NodeId> lenders = {}) const;

  const NodeProblems& unfit() const { return unfit_; }
  bool has_arrived(NodeId host) const { return host - nodes_.first < delivered_; }
  /// Returns why a node is unfit. One that has not arrived counts as down.
  std::optional<NodeProblem> problem_of(NodeId host) const;

 private:
  class Planner;

  /// Returns the first node of the run of `size` nodes that this one is in.
  NodeId first_of(NodeId node, std::uint32_t size) const {
    return size == 1 ? node : nodes_[(node - nodes_.first) / size * size];
  }
  NodeId domain_of(NodeId host) const { return first_of(host, domain_nodes_); }
  NodeId usual_domain_of(NodeId home) const { return domain_of(placement_.usual_host_of(home)); }
  bool is_fit(NodeId host) const { return has_arrived(host) && !is_unfit_[host - nodes_.first]; }
  std::optional<NodeId> home_on(NodeId host) const {
    const std::optional<NodeId> home = placement_.home_of(host);
    return home && homes_.contains(*home) ? home : std::nullopt;
  }
  /// Lifts all these homes off their hosts, and seats them again. It is in planner.cpp.
  MovePlan plan(std::span<const NodeId> homes, Cohesion least, std::span<const NodeId> lenders) const;
  MovePlan place_single_nodes(std::span<const NodeId> homes, Cohesion least, std::span<const NodeId> lenders) const;

  const Fabric& fabric_;
  const Placement& placement_;
  IdRange<NodeId> nodes_;
  /// This many nodes move as one, and the first of them stands for all. It is 1 except under circuit switches.
  std::uint32_t cube_nodes_;
  std::uint32_t domain_nodes_;
  IdRange<NodeId> working_;
  /// These are the working homes, and the idle ones that circuit switches have joined to them.
  IdRange<NodeId> homes_;
  NodeProblems unfit_;
  std::vector<bool> is_unfit_;
  std::uint32_t delivered_;
};

}  // namespace lightcone
