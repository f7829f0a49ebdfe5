// Moves the work of a site shard between nodes at a restart, and tries such moves out.
#include "campaign/control/shard_placement.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

namespace lightcone {

ShardPlacement::ShardPlacement(const RecoveryPolicy& recovery, const SiteShard& site_shard, LiveGroup& group,
                               Seconds refill)
    : recovery_(recovery),
      site_shard_(site_shard),
      group_(group),
      state_(group.state()),
      copies_(group.job().copies),
      site_(group.fabric().cluster().site_of_worker(site_shard.number)),
      homes_(state_.homes_of(site_shard.number)),
      refill_(refill),
      dropped_(copies_) {}

double ShardPlacement::gpus_with_nodes() const {
  if (dropped_.all().empty()) return site_shard_.gpus;
  const std::uint32_t copies = dropped_.copies_with_nodes();
  return copies < group_.fewest_copies() ? 0 : site_shard_.gpus * copies / copies_.count();
}

/// The time that the cap adds to a step is taken to be in proportion to what it adds to the time of a FLOP.
double ShardPlacement::step_share_by_power() const {
  const SiteGroup& sites = group_.sites();
  const double delivered = 1.0 * state_.delivered(site_) / sites.fabric.cluster().nodes_per_site;
  if (delivered == 1 || site_shard_.uncapped_share == 1) return 1;
  const double clock = sites.power_cap.clock(sites.fabric, sites.costs, sites.job_gpus(), delivered);
  return site_shard_.uncapped_share +
         ((1 - site_shard_.uncapped_share) * ((1 / clock) - 1) / ((1 / sites.clock()) - 1));
}

Loss ShardPlacement::loss_of(Part part) const {
  if (part.kind != PartKind::node) return {damage_of(part.kind)};
  const NodeId home = state_.job_home_on({part.index}).value();
  return {Damage::node, Loss::Node{site_shard_.site, home - homes_.first, homes_.count}};
}

bool ShardPlacement::lacks_deliveries() const {
  return recovery_.elastic ? copies_delivered() < group_.fewest_copies()
                           : state_.delivered(site_) < state_.allocation().job_nodes_per_site();
}

Blame ShardPlacement::unfit_by() const {
  for (const auto& [host, problem] : state_.unfit_nodes(site_)) {
    if (problem != NodeProblem::slow && state_.trains_on(host, site_shard_.number) && state_.blame_for(host))
      return state_.blame_for(host);
  }
  for (const auto& [copy, drop] : dropped_.all()) {
    if (drop.blame) return drop.blame;
  }
  return {};
}

MovePlan ShardPlacement::plan_restart(CutOffRule cut_off_rule) const {
  return plan_restart(state_.scheduler(site_, cut_off_rule));
}

/// An elastic job splits no group here, and leaves alone the model copies that wait for a delivery. `Search` deals with
/// both.
MovePlan ShardPlacement::plan_restart(const Scheduler& scheduler) const {
  if (!recovery_.elastic) return scheduler.place(homes_);
  std::vector<NodeId> homes = scheduler.misplaced(homes_);
  if (state_.delivered(site_) < group_.fabric().cluster().nodes_per_site && group_.fabric().swapped_nodes() == 1) {
    std::vector<bool> is_late(copies_.count());
    for (const auto& [copy, drop] : dropped_.all()) is_late[copy] = awaits_delivery(copy);
    std::erase_if(homes, [&](NodeId home) {
      return std::ranges::all_of(copies_.on_node[home - homes_.first],
                                 [&](std::uint32_t copy) { return is_late[copy]; });
    });
  }
  return scheduler.place(homes, Cohesion::groups);
}

bool ShardPlacement::place_whole(CampaignTime now, CutOffRule cut_off_rule) {
  if (state_.delivered(site_) < homes_.count) return false;
  const MovePlan plan = plan_restart(cut_off_rule);
  if (!plan.complete) return false;
  ready_ = std::max(ready_, keep(try_out(plan), now));
  displaced_by_.clear();
  note_displacement(plan);
  return true;
}

ShardPlacement::Trial ShardPlacement::try_out(const MovePlan& plan) {
  Trial trial{dropped_};
  move(plan.moves, trial);
  if (recovery_.elastic) drop_only_unfit();
  return trial;
}

void ShardPlacement::undo(Trial trial) {
  std::ranges::reverse(trial.undo);
  state_.move(site_, trial.undo);
  dropped_ = std::move(trial.dropped);
  note_idle_homes();
}

void ShardPlacement::begin_dry_run() { dry_run_.emplace(DryRun{{dropped_}, ready_, displaced_by_, refused_steps_}); }

void ShardPlacement::end_dry_run() {
  DryRun& before = dry_run_.value();
  undo(std::move(before.trial));
  ready_ = before.ready;
  displaced_by_ = std::move(before.displaced_by);
  refused_steps_ = before.refused_steps;
  dry_run_.reset();
}

bool ShardPlacement::escapes_harm(std::span<const Placement::Move> moves) const {
  const std::vector<NodeId> damaged = state_.damaged_nodes(site_);
  return std::ranges::any_of(moves, [&](const Placement::Move& move) {
    return is_split(move.home) || std::ranges::binary_search(damaged, state_.placement().host_of(move.home));
  });
}

/// Returns true if a home and its neighbour are of one group, and are in one scale-up domain only on their usual hosts.
bool ShardPlacement::is_split(NodeId home) const {
  const Placement& placement = state_.placement();
  if (placement.group_sizes().empty()) return false;
  const Cluster& cluster = group_.fabric().cluster();
  const auto domain_of = [&](NodeId host) { return cluster.domain_of(cluster.gpus_of(host).first); };
  const auto group_of = [&](NodeId one) {
    return (one - cluster.nodes_of(site_).first) / placement.group_sizes().front();
  };
  return std::ranges::any_of(std::array{NodeId{home.index - 1}, home + 1}, [&](NodeId other) {
    return homes_.contains(other) && group_of(other) == group_of(home) &&
           domain_of(placement.usual_host_of(other)) == domain_of(placement.usual_host_of(home)) &&
           domain_of(placement.host_of(other)) != domain_of(placement.host_of(home));
  });
}

void ShardPlacement::move(std::span<const Placement::Move> moves, Trial& trial) {
  const Placement& placement = state_.placement();
  for (const auto& [home, host] : moves) {
    trial.undo.push_back({home, placement.host_of(home)});
    if (host != placement.usual_host_of(home) && !state_.job_home_on(host)) ++trial.spares;
  }
  state_.move(site_, moves);
}

/// Takes the spares of a trial's moves, and returns when the last of them is warm.
CampaignTime ShardPlacement::keep(const Trial& trial, CampaignTime now) {
  if (dry_run_) {
    std::ranges::copy(trial.undo, std::back_inserter(dry_run_->trial.undo));
    return now;
  }
  CampaignTime ready = now;
  for (std::uint32_t spare = 0; !spares_are_free_ && spare < trial.spares; ++spare)
    ready = std::max(ready, group_.take_spare(site_, now));
  return ready;
}

void ShardPlacement::note_displacement(const MovePlan& plan) {
  for (const NodeId node : plan.displaced_by) {
    const Blame blame = state_.blame_for(node);
    if (!blame || (!displaced_by_.empty() && displaced_by_.back() == *blame)) continue;
    std::erase(displaced_by_, *blame);
    displaced_by_.push_back(*blame);
  }
}

}  // namespace lightcone
