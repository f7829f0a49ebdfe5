// Implements the part of JobControl that advances the clock through the events of the workers and their rounds.
#include "campaign/control/job_control.hpp"

#include <algorithm>
#include <tuple>

namespace lightcone {
namespace {

using State = Worker::State;

}  // namespace

JobControl::JobControl(const std::vector<WorkerPlan>& workers, std::deque<LiveGroup>& groups, const SyncPlan& sync,
                       Ledger& ledger, bool every_event)
    : groups_(groups), ledger_(ledger), shards_by_site_(sync.spec().graph.sites), rounds_(sync, every_event) {
  for (const WorkerPlan& plan : workers) {
    const Seconds each_step = sync.method().syncs_within_step() ? sync.exposed(plan.config.healthy_step) : Seconds{};
    workers_.push_back({plan, Worker(plan.config, {ledger, plan}, each_step)});
    PlacedWorker& placed = workers_.back();
    placed.shards.reserve(plan.site_shards.size());
    for (const SiteShard& site_shard : plan.site_shards) {
      placed.shards.emplace_back(plan.config.recovery, site_shard, groups[site_shard.group],
                                 refill_time(plan, site_shard, sync));
      shards_by_site_[site_shard.site].push_back({placed, placed.shards.back()});
    }
    rounds_.add(placed.worker, plan.config.checkpoint.size);
  }
  rounds_.start();
}

void JobControl::advance_to(CampaignTime time) {
  while (!finished_) {
    const CampaignTime arrival = arrivals_.empty() ? never<Nanoseconds> : arrivals_.back().at;
    auto [placed, due] = first_due();
    if (due < time && rounds_.may_be_quiet() && placed->worker.state() == State::training) {
      CampaignTime until = std::min(time, arrival);
      for (const PlacedWorker& each : workers_) until = std::min(until, next_event_around(each));
      if (due < until && rounds_.hold_quiet_rounds(now_, until)) std::tie(placed, due) = first_due();
    }
    const CampaignTime next = std::min({due, rounds_.deadline(), arrival});
    set_clock(std::min(next, time));
    if (next > time) return;
    if (next == due) {
      handle_event(*placed);
    } else if (next == arrival) {
      deliver(arrivals_.back());
      arrivals_.pop_back();
    } else {
      advance_round();
    }
  }
}

/// Work that a corruption has spoilt is not kept, even if the run ends before the corruption is detected.
ReplicaResult JobControl::close() {
  for (const auto& [id, fault] : corrupting_) {
    for (PlacedWorker& placed : workers_) {
      if (!placed.worker.purge(now_, id)) continue;
      rounds_.lose(now_, placed.worker);
      placed.worker.crash(now_, {}, {}, fault.culprit());
    }
    rounds_.review(now_, fault.culprit());
  }
  for (PlacedWorker& placed : workers_) placed.worker.close(now_);
  ReplicaResult result = ledger_.close(now_);
  result.steps = mean_steps();
  for (const LiveGroup& group : groups_) {
    result.missing_gpus +=
        group.sites().deliveries.mean_missing_nodes(result.duration) * group.fabric().cluster().gpus_per_node;
  }
  const WorkerConfig& config = workers_.front().plan.config;
  if (config.sync->syncs_within_step()) rounds_.keep_steps(result.steps);
  result.long_haul = rounds_.long_haul().traffic(result.duration);
  result.finished = finished_ || !config.target_steps;
  return result;
}

/// Returns the first of the workers that need attention soonest, and when that is.
std::pair<PlacedWorker*, CampaignTime> JobControl::first_due() {
  std::pair first{&workers_.front(), never<Nanoseconds>};
  for (PlacedWorker& placed : workers_) {
    const CampaignTime next = std::min(placed.worker.deadline(), next_event_around(placed));
    if (next < first.second) first = {&placed, next};
  }
  return {first.first, std::max(first.second, now_)};
}

/// Returns when a worker next needs attention, apart from the end of its state. A dropped model copy comes back only
/// while the others train, and so never in the middle of a sync. The same holds for a repack.
CampaignTime JobControl::next_event_around(const PlacedWorker& placed) {
  CampaignTime next = placed.worker.timeout();
  if (!placed.unrouted.empty()) next = std::min(next, placed.unrouted.front().first);
  if (placed.can_repack()) next = std::min(next, placed.repack_review);
  if (!placed.recovery().elastic || !placed.worker.is_placed()) return next;
  next = std::min(next, placed.earliest(&ShardPlacement::next_detection));
  return placed.worker.state() == State::training ? std::min(next, placed.earliest(&ShardPlacement::next_return))
                                                  : next;
}

/// Handles the first of a worker's events that is due: its state ends, traffic is rerouted, a stall times out, a
/// dropped model copy is found to need nodes, such a copy comes back, or a repack is to be considered.
void JobControl::handle_event(PlacedWorker& placed) {
  if (placed.worker.deadline() <= now_) {
    expire(placed);
  } else if (!placed.unrouted.empty() && placed.unrouted.front().first <= now_) {
    placed.unrouted.pop_front();
    update_pace(placed, placed.stalled_by);
  } else if (placed.worker.timeout() <= now_) {
    const Blame blame = placed.worker.blame();
    if (!shrink(placed, placed.recovery().detect, blame)) stop(placed, {}, placed.recovery().detect, blame);
  } else if (placed.earliest(&ShardPlacement::next_detection) <= now_) {
    use_new_nodes(placed, placed.worker.blame());
  } else if (placed.worker.state() == State::training && placed.earliest(&ShardPlacement::next_return) <= now_) {
    placed.take_back_copies(now_);
    update_taints();
    update_pace(placed, placed.worker.blame());
    placed.repack_review = now_;
  } else {
    consider_repack(placed);
  }
}

void JobControl::set_clock(CampaignTime time) {
  if (time == now_) return;
  std::uint32_t nodes = 0;
  std::uint32_t links = 0;
  for (LiveGroup& group : groups_) {
    nodes += group.state().nodes_down();
    links += group.state().links_down();
  }
  ledger_.note_health(now_, time, nodes, links);
  now_ = time;
}

/// Moves a worker on from a state whose time is over.
void JobControl::expire(PlacedWorker& placed) {
  const Blame blame = placed.worker.blame();
  const bool resumes = placed.worker.state() == State::loading;
  if (resumes && blame) {
    const SiteShard& site_shard = placed.plan.site_shards.front();
    ledger_.log(now_, Incident::Kind::restart, blame->cause, site_shard.group,
                {PartKind::job, site_shard.site - groups_[site_shard.group].first_site()});
  }
  placed.worker.expire();
  if (resumes) update_taints();
  if (placed.worker.state() == State::awaiting_nodes) try_restart(placed);
  rounds_.review(now_, blame);
  if (std::ranges::all_of(workers_, [](const PlacedWorker& each) { return each.worker.state() == State::done; }))
    finish_unless_spoilt();
}

/// Begins or ends a round. Each worker that was cut off from a round falls behind, which counts as an interruption.
void JobControl::advance_round() {
  const auto recovering = [&] {
    return std::ranges::count_if(workers_, [](const PlacedWorker& placed) { return placed.worker.is_recovering(); });
  };
  const auto before = recovering();
  if (!rounds_.expire()) return;
  for (auto stranded = recovering() - before; stranded > 0; --stranded) ledger_.count_interruption();
  rounds_.review(now_, {});
  const std::optional<double> target = workers_.front().plan.config.target_steps;
  if (!workers_.front().worker.counts_to_target() && target && mean_steps() >= *target * (1 - 1e-12))
    finish_unless_spoilt();
}

/// A target that was reached on spoilt work has not been reached. The run goes on until that is found and done again.
void JobControl::finish_unless_spoilt() {
  for (const auto& [id, fault] : corrupting_) {
    if (std::ranges::none_of(workers_,
                             [&, id = id](PlacedWorker& placed) { return placed.worker.is_spoilt(now_, id); }))
      continue;
    for (PlacedWorker& placed : workers_) placed.worker.blame_wait(now_, fault.culprit());
    return;
  }
  finished_ = true;
}

/// Gives a worker its present step time, which is infinite while some of its traffic has no path.
void JobControl::update_pace(PlacedWorker& placed, Blame blame) {
  if (blame && !placed.unrouted.empty()) placed.stalled_by = blame;
  const Seconds time = placed.unrouted.empty() ? step_time(placed) : endless;
  placed.worker.set_step_time(now_, time, blame);
  if (time < endless) placed.worker.set_sync_time(now_, rounds_.each_step(time), rounds_.long_haul().culprit());
  rounds_.review(now_, {});
}

/// Notes what a fault or repair does to the step of a worker that is not running, so that the right cause is blamed.
void JobControl::note_unplaced_pace(PlacedWorker& placed, Blame blame) {
  if (const Seconds time = placed.step_time(now_); time < endless) placed.worker.set_step_time(now_, time, blame);
}

/// Updates the pace of a site's other workers, since work that has moved to other nodes shares other links with them.
void JobControl::update_neighbours(const PlacedWorker& moved, Blame blame) {
  for (const WorkerShard& own : shards_by_site_[moved.plan.site_shards.front().site]) {
    if (&own.placed != &moved && own.placed.worker.is_placed()) update_pace(own.placed, blame);
  }
}

/// Returns a worker's step time. It is infinite if each step needs the long haul, and that is cut.
Seconds JobControl::step_time(const PlacedWorker& placed) {
  return rounds_.each_step({}) < endless ? placed.step_time(now_) : endless;
}

/// Returns the mean of the workers' steps, weighted by their tokens. If all have the same steps, it returns exactly
/// those.
double JobControl::mean_steps() const {
  const double first = workers_.front().worker.work();
  double mean = first;
  for (const PlacedWorker& placed : workers_) mean += (placed.worker.work() - first) * placed.plan.batch_share;
  return mean;
}

}  // namespace lightcone
