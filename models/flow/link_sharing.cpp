// Turns a region's routes into constraints for the max-min solver, and the solver's rates into offers.

#include "flow/link_sharing.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "program/link_pools.hpp"

namespace lightcone {
namespace {

/// The users of one pool of links. Each term holds a pattern and its share of a link.
using Users = std::vector<MaxMin::Term>;

/// Returns the most that each pool could be asked to carry. A channel runs one pattern at a time, so only its most
/// demanding pattern counts.
std::vector<double> peak_demand(const Epoch& epoch, const std::vector<Epoch::RegionSpan>& spans,
                                const LinkPools& pools) {
  struct Latest {
    ChannelId channel;
    double largest = 0;
  };
  std::vector<double> demand(pools.size());
  // The spans of one channel are consecutive, so each pool need remember only the latest channel.
  std::vector<Latest> latest(pools.size());
  for (const Epoch::RegionSpan& one : spans) {
    const Latest own{epoch.channel_of(one.pattern), one.span.share * one.uncontended.value};
    pools.for_each_in(one.span.links, [&](std::size_t pool) {
      const double counted = latest[pool].channel == own.channel ? latest[pool].largest : 0;
      if (own.largest <= counted) return;
      demand[pool] += own.largest - counted;
      latest[pool] = own;
    });
  }
  return demand;
}

/// Returns the users and the capacity of each pool that could be overfilled. Pools with the same users and shares are
/// merged, and keep the least capacity.
std::map<Users, double> contested_pools(const Epoch& epoch, const std::vector<Epoch::RegionSpan>& spans,
                                        const Health& health) {
  const LinkPools pools(spans, [](const Epoch::RegionSpan& one) { return one.span.links; });
  const std::vector<double> demand = peak_demand(epoch, spans, pools);
  std::vector<double> capacities(pools.size());
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    if (demand[pool] > 0) capacities[pool] = health.least_rate(pools.links(pool)).value;
  }
  std::vector<std::pair<std::uint32_t, MaxMin::Term>> terms;
  for (const Epoch::RegionSpan& one : spans) {
    pools.for_each_in(one.span.links, [&](std::size_t pool) {
      if (demand[pool] > capacities[pool] * (1 + MaxMin::tolerance))
        terms.emplace_back(pool, MaxMin::Term{one.pattern.index, one.span.share});
    });
  }
  const Lists<MaxMin::Term> users(pools.size(), terms);
  std::map<Users, double> merged;
  Users key;
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    if (users[pool].empty()) continue;
    key.assign(users[pool].begin(), users[pool].end());
    double& least = merged.try_emplace(key, capacities[pool]).first->second;
    least = std::min(least, capacities[pool]);
  }
  return merged;
}

/// Returns the weight of a class. A power of two scales rates without rounding them, and this one leaves a class a
/// share of a full link that is far below the solver's tolerance.
double weight_of(std::uint8_t priority) { return std::ldexp(1.0, -40 * priority); }

void send_offer(StepContext& context, std::span<const RegionId> participants, const message::Offer& offer) {
  for (const RegionId region : participants) context.send(region, context.now() + context.lookahead(), offer);
}

}  // namespace

void LinkSharing::begin_epoch(StepContext& context, const Program& program, const Epoch& epoch,
                              const std::vector<Epoch::RegionSpan>& spans, const Health& health) {
  LinkSharing before = std::exchange(*this, {});
  add_users(program, epoch, spans, health);
  for (User& old : before.users_) {
    const PatternId pattern = old.pattern;
    Run& run = old.run;
    const std::optional<MaxMin::Index> variable = variables_.find(pattern);
    const std::span<const RegionId> participants = epoch.participants(epoch.channel_of(pattern));
    if (!variable) {
      if (run.running && run.offered < no_offer)
        send_offer(context, participants, {pattern, run.number, context.self(), no_offer});
      continue;
    }
    User& user = users_[*variable];
    user.run = participants.empty() ? Run{run.number, run.running, {}} : std::move(run);
    if (!user.run.running) continue;
    solver_.activate(*variable, user.uncontended.value / user.weight);
    solver_.set_cap(*variable, user.cap());
    solver_.open(*variable);
    bookings_.enter(*variable, cancelled_);
  }
  request_solve(context);
}

void LinkSharing::join(StepContext& context, const message::Join& join) {
  const std::optional<MaxMin::Index> variable = variables_.find(join.pattern);
  if (!variable || join.run <= users_[*variable].run.number || bookings_.is_overtaken(*variable, join.run)) return;
  activate(*variable, join.run);
  while (!cancelled_.empty()) {
    const auto [rival, run, from] = cancelled_.back();
    cancelled_.pop_back();
    if (from > context.now()) {
      context.send(context.self(), from, message::Join{users_[rival].pattern, run});
    } else {
      activate(rival, run);
    }
  }
  request_solve(context);
}

void LinkSharing::activate(MaxMin::Index variable, std::uint32_t run) {
  User& user = users_[variable];
  if (user.run.running) solver_.deactivate(variable);
  user.run.number = run;
  user.run.running = true;
  user.run.received.clear();
  user.run.offered = no_offer;
  solver_.activate(variable, user.cap());
  bookings_.enter(variable, cancelled_);
}

/// This may arrive before the same run's Join, if a new epoch has shortened the feedback delay.
void LinkSharing::leave(StepContext& context, const message::Leave& leave) {
  const std::optional<MaxMin::Index> variable = variables_.find(leave.pattern);
  if (!variable || leave.run < users_[*variable].run.number) return;
  Run& run = users_[*variable].run;
  run.number = leave.run;
  if (!std::exchange(run.running, false)) return;
  solver_.deactivate(*variable);
  bookings_.leave(*variable);
  request_solve(context);
}

void LinkSharing::receive(StepContext& context, const message::Offer& offer) {
  const std::optional<MaxMin::Index> variable = variables_.find(offer.pattern);
  if (!variable || offer.region == context.self()) return;
  User& user = users_[*variable];
  if (!user.run.running || user.run.number != offer.run || user.participants.empty()) return;
  if (!user.run.received.note(offer)) return;
  solver_.set_cap(*variable, user.cap());
  request_solve(context);
}

const std::vector<LinkSharing::LocalRate>& LinkSharing::solve(StepContext& context) {
  solve_requested_ = false;
  local_rates_.clear();
  for (const MaxMin::Index variable : solver_.solve()) {
    if (users_[variable].participants.empty()) {
      local_rates_.push_back({users_[variable].pattern, rate_of(variable)});
    } else {
      update_offer(context, variable);
    }
  }
  return local_rates_;
}

void LinkSharing::anticipate(PatternId pattern, int depth) const {
  if (depth == 0) {
    variables_.anticipate(pattern);
    return;
  }
  const std::optional<MaxMin::Index> variable = depth <= 4 ? variables_.find(pattern) : std::nullopt;
  if (!variable) return;
  if (depth == 1) prefetch(&users_[*variable]);
  if (depth == 1) bookings_.anticipate(*variable);
  solver_.anticipate(*variable, depth - 1);
}

void LinkSharing::anticipate(const message::Offer& offer, int depth) const {
  if (depth == 0) variables_.anticipate(offer.pattern);
  const std::optional<MaxMin::Index> variable =
      depth == 1 || depth == 2 ? variables_.find(offer.pattern) : std::nullopt;
  if (!variable) return;
  depth == 1 ? prefetch(&users_[*variable]) : users_[*variable].run.received.anticipate(offer.region);
}

void LinkSharing::add_users(const Program& program, const Epoch& epoch, const std::vector<Epoch::RegionSpan>& spans,
                            const Health& health) {
  const std::map<Users, double> pools = contested_pools(epoch, spans, health);
  std::vector<PatternId> patterns;
  std::vector<bool> is_local;
  for (const Epoch::RegionSpan& one : spans) {
    if (!patterns.empty() && patterns.back() == one.pattern) continue;
    solver_.add_variable();
    patterns.push_back(one.pattern);
    const ChannelId channel = epoch.channel_of(one.pattern);
    users_.push_back(
        {one.pattern, one.uncontended, weight_of(program.priority_of(channel)), epoch.participants(channel), {}});
    is_local.push_back(!epoch.crosses(channel));
  }
  variables_ = PatternIndex(patterns);
  Lists<MaxMin::Term> constraints;
  Users terms;
  for (const auto& [users, capacity] : pools) {
    terms = users;
    for (MaxMin::Term& term : terms) {
      term.index = *variables_.find({term.index});
      term.share *= users_[term.index].weight;
    }
    solver_.add_constraint(capacity, terms);
    constraints.push_back(terms);
  }
  bookings_ = Bookings(is_local, constraints);
}

void LinkSharing::request_solve(StepContext& context) {
  if (solver_.is_solved() || std::exchange(solve_requested_, true)) return;
  context.send(context.self(), context.now(), message::Solve{});
}

void LinkSharing::update_offer(StepContext& context, MaxMin::Index variable) {
  // Offers converge by ever smaller changes. A relative change below this is not worth a message.
  constexpr double least_change = 1e-4;
  User& user = users_[variable];
  const Rate rate = rate_of(variable);
  const bool bottleneck = solver_.has_bottleneck(variable) && rate < user.uncontended * (1 - MaxMin::tolerance);
  Rate& offered = user.run.offered;
  if (bottleneck ? std::abs((offered / rate) - 1) < least_change : offered > rate * (1 + least_change)) return;
  offered = bottleneck ? rate : no_offer;
  send_offer(context, user.participants, {user.pattern, user.run.number, context.self(), offered});
}

}  // namespace lightcone
