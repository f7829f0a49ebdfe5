// Chooses the variables and the constraints of a partial step's max-min problem.

#include "step/estimate/reduced_problem.hpp"

#include <algorithm>
#include <limits>

#include "lightcone/random.hpp"
#include "program/load.hpp"
#include "step/estimate/drain_bundles.hpp"

namespace lightcone {

ReducedProblem::ReducedProblem(const Program& program, const StepGraph& graph,
                               std::span<const std::uint32_t> site_shards, std::span<const PipelineId> pipelines,
                               const LinkIndex& index, const Router& router)
    : variables_(program.patterns().size(), no_variable), background_(variables_) {
  IndexSet bundles(index.bundles());
  std::vector<ChannelId> channels;
  for (const std::uint32_t site_shard : site_shards)
    std::ranges::copy(graph.site_shards[site_shard].channels, std::back_inserter(channels));
  for (const ChannelId id : channels) {
    const Channel& channel = program.channels()[id];
    const bool is_selected =
        has_several_posters(channel) || std::ranges::count(pipelines, graph.pipeline_of[channel.posters[0]]) > 0;
    for (const PatternId pattern : channel.patterns) {
      if (is_selected) {
        variables_[pattern] = add_variable(program, pattern, index, router);
        index.find_bundles(pattern, bundles);
      } else if (const std::optional<PatternId> counterpart = graph.counterparts[pattern]) {
        if (background_[*counterpart] == no_variable)
          background_[*counterpart] = add_variable(program, *counterpart, index, router);
        variables_[pattern] = background_[*counterpart];
      }
    }
  }
  drain_bundles(bundles, index, [&](std::uint32_t /*bundle*/, std::span<const LinkIndex::Entry> entries) {
    for_each_pool(entries,
                  [&](IdRange<LinkId> pool) { add_pool(entries, pool, router.fabric.payload_rate(pool.first).value); });
  });
  add_constraints();
}

std::optional<ReducedProblem::Variable> ReducedProblem::background_of(PatternId counterpart) const {
  const Variable variable = background_[counterpart];
  return variable != no_variable && solver_.is_constrained(variable) ? std::optional(variable) : std::nullopt;
}

/// The index leaves out a node-local pattern, so that is routed here. Any other gets its cap later, from `add_pool`.
ReducedProblem::Variable ReducedProblem::add_variable(const Program& program, PatternId pattern, const LinkIndex& index,
                                                      const Router& router) {
  const Load node_local = index.has_pattern(pattern) ? Load{} : route_pattern(program, pattern, router);
  const Rate paced = program.patterns()[pattern].most_rate.value_or(Rate{std::numeric_limits<double>::infinity()});
  caps_.push_back((index.has_pattern(pattern) ? paced : node_local.rate).value);
  latencies_.push_back(index.has_pattern(pattern) ? index.latency_of(pattern) : node_local.latency);
  return solver_.add_variable();
}

/// Lowers the caps of a pool's users to what the pool allows each alone. Keeps the pool if it has several users.
void ReducedProblem::add_pool(std::span<const LinkIndex::Entry> entries, IdRange<LinkId> pool, double capacity) {
  pool_users_.clear();
  for (const auto& [group, pattern, span] : entries) {
    if (span.share == 0 || !span.links.contains(pool.first) || variables_[pattern] == no_variable) continue;
    const Variable variable = variables_[pattern];
    if (pool_users_.empty() || pool_users_.back().index < variable) pool_users_.push_back({variable, 0});
    // The entries come in the order of their patterns, which only background flows do not keep.
    auto user = pool_users_.end() - 1;
    if (user->index != variable) user = std::ranges::lower_bound(pool_users_, variable, {}, &MaxMin::Term::index);
    if (user->index != variable) user = pool_users_.insert(user, {variable, 0});
    user->share += span.share;
  }
  for (auto& [variable, share] : pool_users_) {
    share /= capacity;
    if (share * caps_[variable] > 1) caps_[variable] = 1 / share;
  }
  // Neighbouring links often carry the same traffic.
  const bool is_like_last =
      shared_pools_.size() > 0 && std::ranges::equal(pool_users_, shared_pools_[shared_pools_.size() - 1]);
  if (pool_users_.size() > 1 && !is_like_last) shared_pools_.push_back(pool_users_);
}

/// Makes a constraint of each shared pool that its users could overload. It leaves out a pool if another has the same
/// users, each with at least the same share, since that one is always the tighter.
void ReducedProblem::add_constraints() {
  struct Overloaded {
    /// This is a hash of the users, so that sorting brings pools with the same users together.
    std::uint64_t variables;
    /// This share of the capacity is left when all users run at their caps. It is negative for an overload.
    double slack;
    std::uint32_t pool;

    auto operator<=>(const Overloaded&) const = default;
  };
  std::vector<Overloaded> overloaded;
  for (std::uint32_t pool = 0; pool < shared_pools_.size(); ++pool) {
    Overloaded one{0, 1, pool};
    for (const auto& [variable, share] : shared_pools_[pool]) {
      one.variables = mix(one.variables, variable);
      one.slack -= share * caps_[variable];
    }
    if (one.slack < -MaxMin::tolerance) overloaded.push_back(one);
  }
  std::ranges::sort(overloaded);
  const auto variable = &MaxMin::Term::index;
  const auto share = &MaxMin::Term::share;
  std::vector<Users> same_users;
  for (const Overloaded& one : overloaded) {
    const Users users = shared_pools_[one.pool];
    if (!same_users.empty() && !std::ranges::equal(users, same_users[0], {}, variable, variable)) same_users.clear();
    const auto outweighs = [&](Users kept) {
      return std::ranges::equal(kept, users, std::greater_equal(), share, share);
    };
    if (std::ranges::any_of(same_users, outweighs)) continue;
    same_users.push_back(users);
    solver_.add_constraint(1, users);
  }
}

}  // namespace lightcone
