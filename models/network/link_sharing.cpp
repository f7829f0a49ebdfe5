#include "network/link_sharing.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "network/link_pools.hpp"

namespace lightcone {
namespace {

/// The users of a pool of links, each a pattern and its share.
using Users = std::vector<MaxMin::Term>;

/// The pools that their users could overfill, with each one's capacity. Those with the same users and shares merge.
std::map<Users, double> contested_pools(const std::vector<Epoch::Piece>& pieces, const Health& health) {
  const LinkPools pools(pieces, [](const Epoch::Piece& piece) { return piece.span.links; });
  std::vector<double> demand(pools.size());
  for (const Epoch::Piece& piece : pieces) {
    pools.for_each_in(piece.span.links,
                      [&](std::size_t pool) { demand[pool] += piece.span.share * piece.uncontended.value; });
  }
  const auto capacity = [&](std::size_t pool) { return health.least_rate(pools.links(pool)).value; };
  std::vector<Users> users(pools.size());
  for (const Epoch::Piece& piece : pieces) {
    pools.for_each_in(piece.span.links, [&](std::size_t pool) {
      if (demand[pool] <= capacity(pool) * (1 + MaxMin::tolerance)) return;
      users[pool].push_back({piece.pattern.index, piece.span.share});
    });
  }
  std::map<Users, double> merged;
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    if (users[pool].empty()) continue;
    double& least = merged.try_emplace(std::move(users[pool]), capacity(pool)).first->second;
    least = std::min(least, capacity(pool));
  }
  return merged;
}

}  // namespace

LinkSharing::LinkSharing(const Program& program, const Epoch& epoch, const std::vector<Epoch::Piece>& pieces,
                         const Health& health)
    : epoch_(epoch.number()) {
  const std::map<Users, double> pools = contested_pools(pieces, health);
  for (const auto& [users, capacity] : pools) {
    for (const MaxMin::Term& user : users) patterns_.push_back({user.index});
  }
  std::ranges::sort(patterns_);
  patterns_.erase(std::unique(patterns_.begin(), patterns_.end()), patterns_.end());
  for (const PatternId pattern : patterns_) {
    solver_.add_variable();
    const Rate uncontended = std::ranges::lower_bound(pieces, pattern, {}, &Epoch::Piece::pattern)->uncontended;
    users_.push_back({uncontended, epoch.audience(program.channel_of(pattern)), std::nullopt, {}});
  }
  for (const auto& [users, capacity] : pools) {
    Users terms = users;
    for (MaxMin::Term& term : terms) term.index = *find({term.index});
    solver_.add_constraint(capacity, terms);
  }
}

void LinkSharing::join(StepContext& context, const message::Join& join) {
  const std::optional<MaxMin::Index> variable = find(join.pattern);
  if (!variable || join.epoch != epoch_) return;
  User& user = users_[*variable];
  user.run = join.run;
  user.heard.clear();
  user.offered = no_offer;
  solver_.activate(*variable, user.uncontended.value);
  request_solve(context);
}

void LinkSharing::leave(StepContext& context, const message::Leave& leave) {
  const std::optional<MaxMin::Index> variable = find(leave.pattern);
  if (!variable || users_[*variable].run != leave.run) return;
  users_[*variable].run.reset();
  solver_.deactivate(*variable);
  request_solve(context);
}

void LinkSharing::hear(StepContext& context, const message::Offer& offer) {
  const std::optional<MaxMin::Index> variable = find(offer.pattern);
  if (!variable || users_[*variable].run != offer.run || offer.region == context.self()) return;
  User& user = users_[*variable];
  user.heard.note(offer);
  solver_.set_cap(*variable, user.heard.least(user.uncontended).value);
  request_solve(context);
}

const std::vector<LinkSharing::LocalRate>& LinkSharing::solve(StepContext& context) {
  solve_requested_ = false;
  local_rates_.clear();
  for (const MaxMin::Index variable : solver_.solve()) {
    if (users_[variable].audience.empty()) {
      local_rates_.push_back({patterns_[variable], {solver_.rate(variable)}});
    } else {
      update_offer(context, variable);
    }
  }
  return local_rates_;
}

std::optional<MaxMin::Index> LinkSharing::find(PatternId pattern) const {
  const auto found = std::ranges::lower_bound(patterns_, pattern);
  if (found == patterns_.end() || *found != pattern) return std::nullopt;
  return static_cast<MaxMin::Index>(found - patterns_.begin());
}

void LinkSharing::request_solve(StepContext& context) {
  if (solver_.is_solved() || std::exchange(solve_requested_, true)) return;
  context.send(context.self(), context.now(), message::Solve{});
}

void LinkSharing::update_offer(StepContext& context, MaxMin::Index variable) {
  // Offers approach their limit by ever smaller changes. Those below this are not worth a message.
  constexpr double least_change = 1e-4;
  User& user = users_[variable];
  const Rate rate{solver_.rate(variable)};
  const bool bottleneck = solver_.has_bottleneck(variable) && rate < user.uncontended * (1 - MaxMin::tolerance);
  if (bottleneck ? std::abs((user.offered / rate) - 1) < least_change : user.offered > rate * (1 + least_change))
    return;
  user.offered = bottleneck ? rate : no_offer;
  const message::Offer offer{patterns_[variable], *user.run, context.self(), user.offered};
  for (const RegionId region : user.audience) context.send(region, context.now() + context.lookahead(), offer);
}

}  // namespace lightcone
