// Finds the work that is misplaced, and has the planner seat as much of it as can move.

#include "workload/scheduler/scheduler.hpp"

#include <algorithm>
#include <boost/dynamic_bitset.hpp>
#include <utility>

namespace lightcone {

Scheduler::Scheduler(const Fabric& fabric, const Allocation& allocation, const Placement& placement, std::uint32_t site,
                     NodeProblems unfit, std::uint32_t delivered)
    : fabric_(fabric),
      placement_(placement),
      nodes_(fabric.cluster().nodes_of(site)),
      cube_nodes_(fabric.swapped_nodes()),
      domain_nodes_(cube_nodes_ > 1 ? cube_nodes_ : nodes_per_domain(fabric.cluster())),
      working_(allocation.homes_in(site)),
      homes_(working_),
      unfit_(std::move(unfit)),
      is_unfit_(nodes_.count),
      delivered_(delivered) {
  if (cube_nodes_ > 1)
    homes_.count = std::max(ceil_div(homes_.count, cube_nodes_) * cube_nodes_, fabric.usable_nodes());
  for (const auto& [node, problem] : unfit_) is_unfit_[node - nodes_.first] = true;
}

std::vector<NodeId> Scheduler::misplaced(IdRange<NodeId> homes) const {
  if (cube_nodes_ > 1) homes = homes_;
  boost::dynamic_bitset<> is_found(nodes_.count);
  const auto add_block_of = [&](std::optional<NodeId> home) {
    if (!home || !homes.contains(*home) || is_found[first_of(*home, cube_nodes_) - nodes_.first]) return;
    if (domain_nodes_ == 1) {
      is_found[*home - nodes_.first] = true;
      return;
    }
    const NodeId domain = usual_domain_of(*home);
    NodeId next = *home;
    while (next != homes.first && usual_domain_of({next.index - 1}) == domain) --next.index;
    for (; homes.contains(next) && usual_domain_of(next) == domain; next = next + cube_nodes_)
      is_found[next - nodes_.first] = true;
  };
  for (const auto& [host, problem] : unfit_) add_block_of(home_on(host));
  for (const NodeId host : IdRange<NodeId>{nodes_[delivered_], nodes_.count - delivered_}) add_block_of(home_on(host));
  for (const auto& [home, host] : placement_.moves()) {
    if (!homes.contains(home) || is_found[home - nodes_.first]) continue;
    if (domain_of(host) != usual_domain_of(home) || is_fit(placement_.usual_host_of(home))) add_block_of(home);
  }
  std::vector<NodeId> found;
  found.reserve(unfit_.size() * domain_nodes_);
  for (std::size_t place = is_found.find_first(); place < is_found.size(); place = is_found.find_next(place))
    found.push_back(nodes_[place]);
  return found;
}

MovePlan Scheduler::place(std::span<const NodeId> homes, Cohesion least, std::span<const NodeId> lenders) const {
  return domain_nodes_ == 1 ? place_single_nodes(homes, least, lenders) : plan(homes, least, lenders);
}

/// In a large site, most of the work that is away from its usual node has to stay where it is: that node is still
/// unfit, and no other work can go home to its host. Such work needs no planning.
MovePlan Scheduler::place_single_nodes(std::span<const NodeId> homes, Cohesion least,
                                       std::span<const NodeId> lenders) const {
  std::vector<NodeId> wanted;
  for (const NodeId home : homes) {
    const NodeId usual = placement_.usual_host_of(home);
    if (is_fit(usual) && usual != placement_.host_of(home)) wanted.push_back(usual);
  }
  std::ranges::sort(wanted);
  std::vector<NodeId> planned;
  std::vector<NodeId> displaced_by;
  displaced_by.reserve(homes.size());
  for (const NodeId home : homes) {
    const NodeId usual = placement_.usual_host_of(home);
    const NodeId host = placement_.host_of(home);
    if (is_fit(usual) || !is_fit(host) || std::ranges::binary_search(wanted, host)) {
      planned.push_back(home);
    } else if (has_arrived(usual)) {
      displaced_by.push_back(usual);
    }
  }
  MovePlan moves = plan(planned, least, lenders);
  displaced_by.insert(displaced_by.end(), moves.displaced_by.begin(), moves.displaced_by.end());
  moves.displaced_by = std::move(displaced_by);
  return moves;
}

std::optional<NodeProblem> Scheduler::problem_of(NodeId host) const {
  if (is_fit(host)) return std::nullopt;
  return has_arrived(host) ? unfit_.at(host) : NodeProblem::down;
}

}  // namespace lightcone
