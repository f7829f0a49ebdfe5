// Implements the part of JobControl that gives workers their nodes: at the start, at restarts, after deliveries, and by
// repacking their work after repairs.
#include <algorithm>
#include <functional>
#include <utility>

#include "campaign/control/job_control.hpp"

namespace lightcone {
namespace {

using State = Worker::State;

}  // namespace

void JobControl::begin(Seconds time_limit) {
  end_ = after(CampaignTime{}, time_limit);
  for (std::uint32_t group = 0; group < groups_.size(); ++group) {
    const Deliveries& deliveries = groups_[group].sites().deliveries;
    for (const Delivery& delivery : deliveries.all()) {
      arrivals_.push_back({after(CampaignTime{}, delivery.at), group, delivery});
      groups_[group].state().set_delivered(delivery.site, deliveries.nodes_at(delivery.site, {}));
    }
  }
  std::ranges::stable_sort(arrivals_, {}, &Arrival::at);
  std::ranges::reverse(arrivals_);
  if (arrivals_.empty() && inherited_.empty()) return;
  take_in_inherited();
  const bool grows = !arrivals_.empty() && workers_.size() > 1 && workers_.front().recovery().elastic;
  for (PlacedWorker& placed : workers_) {
    if (grows) placed.worker.grow_with_deliveries();
    start(placed);
  }
  count_absent_workers();
  try_evictions();
}

/// Faults that leave nodes unfit come last, so that the step still has a time with which to blame the others.
void JobControl::take_in_inherited() {
  std::vector<Fault> faults = std::exchange(inherited_, {});
  std::stable_partition(faults.begin(), faults.end(), [&](const Fault& fault) {
    return !groups_[fault.group].state().strikes_nodes(fault.impairment);
  });
  for (const Fault& fault : faults) {
    ClusterState& state = groups_[fault.group].state();
    state.impair(fault.impairment, fault.culprit());
    if (fault.impairment.is_crash() || state.strikes_nodes(fault.impairment)) continue;
    for (const WorkerShard& own : shards_near(fault)) note_unplaced_pace(own.placed, fault.culprit());
  }
}

void JobControl::start(PlacedWorker& placed) {
  for (ShardPlacement& shard : placed.shards) shard.set_spares_are_free(true);
  const bool has_nodes = find_nodes(placed);
  for (ShardPlacement& shard : placed.shards) shard.set_spares_are_free(false);
  placed.update_boost(now_);
  if (!has_nodes) {
    placed.has_not_started = true;
    placed.worker.crash(now_, {}, {}, {});
    rounds_.review(now_, {});
    return;
  }
  placed.update_share(now_);
  placed.note_moves(now_);
  update_pace(placed, placed.worker.blame());
  update_neighbours(placed, placed.worker.blame());
}

/// The workers of an elastic job hold their rounds without those whose nodes have not arrived.
void JobControl::count_absent_workers() {
  rounds_.set_absent(std::ranges::count_if(workers_, [](const PlacedWorker& placed) {
    return placed.recovery().elastic && placed.has_not_started && placed.lacks_deliveries();
  }));
}

void JobControl::deliver(const Arrival& arrival) {
  LiveGroup& group = groups_[arrival.group];
  const std::uint32_t site = arrival.delivery.site;
  group.state().set_delivered(site, group.state().delivered(site) + arrival.delivery.nodes.count);
  for (const auto& [placed, shard] : shards_by_site_[group.first_site() + site]) {
    placed.update_boost(now_);
    use_new_nodes(placed, {});
  }
  count_absent_workers();
  try_evictions();
}

/// Lets a worker use whatever nodes have become fit: to restart, for its dropped model copies, or for a repack.
void JobControl::use_new_nodes(PlacedWorker& placed, Blame blame) {
  if (placed.worker.state() == State::awaiting_nodes) {
    try_restart(placed);
    return;
  }
  if (!placed.worker.is_placed()) return;
  placed.repack_review = now_;
  if (!placed.recovery().elastic) return;
  if (placed.restart_dropped_copies(now_)) placed.note_moves(now_);
  placed.update_share(now_);
  update_pace(placed, blame);
  update_neighbours(placed, blame);
}

/// Returns true if all site shards find nodes and paths. If a path is missing, two damaged leaf switches may have no
/// spine switch in common, so it tries again without the nodes under such switches.
bool JobControl::find_nodes(PlacedWorker& placed) {
  for (const CutOffRule cut_off_rule : {CutOffRule::usual, CutOffRule::strict}) {
    if (!placed.place_for_restart(now_, cut_off_rule)) return false;
    if (step_time(placed) < endless) return true;
    if (rounds_.each_step({}) == endless) return false;
  }
  return false;
}

void JobControl::try_restart(PlacedWorker& placed) {
  if (!find_nodes(placed)) {
    Blame blame = placed.worker.blame();
    if (placed.has_not_started) blame = placed.lacks_deliveries() ? Blame{} : placed.unfit_by();
    placed.worker.await(now_, rounds_.each_step({}) == endless ? Spent::waiting : Spent::no_nodes, blame);
    return;
  }
  const Seconds time = step_time(placed);
  const CampaignTime ready = std::ranges::max_element(placed.shards, {}, &ShardPlacement::ready)->ready();
  if (std::exchange(placed.has_not_started, false)) count_absent_workers();
  placed.repack_review = never<Nanoseconds>;
  placed.note_moves(now_);
  placed.worker.restart(now_, std::max(now_, ready), placed.restart_time(), time);
  placed.worker.set_sync_time(now_, rounds_.each_step(time), rounds_.long_haul().culprit());
  placed.update_share(now_);
  update_neighbours(placed, placed.worker.blame());
}

/// Stops a worker, so that its restart places it anew, if that gains more time than it costs. No repack can gain more
/// than the whole slowdown, and most can gain only what moves have added to it. That mostly settles the question
/// without timing a step.
void JobControl::consider_repack(PlacedWorker& placed) {
  placed.repack_review = when_repack_pays(placed, 1 - (placed.worker.healthy_step() / placed.step_time(now_)));
  if (placed.repack_review > now_) return;
  const PlacedWorker::RepackMoves moves = placed.moves_of_repack();
  placed.repack_review = when_repack_pays(placed, placed.most_gain_of(moves, now_));
  if (placed.repack_review > now_) return;
  placed.repack_review = when_repack_pays(placed, placed.gain_of_repack(moves, now_));
  if (placed.repack_review > now_) {
    update_pace(placed, {});
    return;
  }
  placed.repack_review = never<Nanoseconds>;
  const Blame blame = placed.worker.slowed_by() ? placed.worker.slowed_by() : placed.worker.blame();
  if (placed.worker.is_recovering()) {
    stop(placed, {}, {}, placed.worker.blame());
  } else {
    stop_in_order(placed, Damage::node, blame);
    --placed.stops;
  }
}

/// Returns the first time at which a stop that saves the share `gain` of all later time is worth its cost. The gain
/// lasts until the run ends, or until a fault would have restarted the worker anyway. That is expected after the mean
/// time between its stops so far, without the one that displaced its work, and no later than the rates of faults say.
CampaignTime JobControl::when_repack_pays(const PlacedWorker& placed, double gain) const {
  constexpr double rounding = 1e-9;
  if (gain <= rounding) return never<Nanoseconds>;
  const Seconds payback = placed.worker.cost_of_stop(now_) / gain;
  if (payback.count() * placed.plan.stop_rate > 1) return never<Nanoseconds>;
  const Seconds left = std::min<Seconds>(end_ - now_, placed.worker.time_to_target(now_));
  const Seconds wait = std::max(Seconds{}, (payback * (std::max(placed.stops, 1U) - 1)) - since_start(now_));
  return wait + payback < left ? after(now_, wait) : never<Nanoseconds>;
}

}  // namespace lightcone
