// Moves a worker from state to state, and books the time that it spends in each.
#include "campaign/control/worker.hpp"

#include <algorithm>
#include <cmath>

namespace lightcone {
namespace {

constexpr double no_step = std::numeric_limits<double>::infinity();

Spent account_of(Worker::State state) {
  using enum Worker::State;
  switch (state) {
    case training: return Spent::stalled;
    case checkpointing:
    case saving: return Spent::checkpoint;
    case syncing: return Spent::sync;
    case noticing:
    case detecting: return Spent::detect;
    case reconfiguring:
    case restarting: return Spent::restart;
    default: return Spent::waiting;
  }
}

/// Returns the steps that a worker takes before it offers its work to a round. A job that is not split makes no offers.
double steps_before_offer(const SyncMethod& sync, std::uint64_t round) {
  return sync.splits_job() ? sync.schedule().steps_before(round) : no_step;
}

}  // namespace

Worker::Worker(const WorkerConfig& config, WorkerLedger ledger, Seconds each_sync)
    : config_(config),
      ledger_(ledger),
      log_(config, ledger, each_sync),
      held_(config.checkpoint, *config.sync),
      pace_{config.healthy_step, each_sync},
      unstalled_step_(config.healthy_step),
      steps_to_offer_(steps_before_offer(*config.sync, 0)),
      overlap_steps_(config.sync->schedule().overlap_steps) {
  train({});
}

double Worker::steps_at(CampaignTime now) {
  book_until(now);
  return steps();
}

Blame Worker::blame() const {
  if (blame_) return blame_;
  if (pace_.share < 1) return pace_.shrunk_by.largest();
  return unstalled_step_ > config_.healthy_step ? pace_.slowed_by.largest() : Blame{};
}

Seconds Worker::time_to_target(CampaignTime now) const {
  if (!config_.target_steps) return endless;
  const double done = work() + (state_ == State::training ? Seconds(now - booked_) / pace_.full_period() : 0);
  return std::max(0.0, *config_.target_steps - done) * pace_.full_period();
}

Seconds Worker::cost_of_stop(CampaignTime now) const {
  constexpr double least_share = 0.1;
  if (state_ == State::restarting) return std::max(least_share * restart_, restart_ - Seconds(deadline_ - now));
  const CheckpointPolicy& checkpoint = held_.policy();
  return checkpoint.pause + std::ranges::max(checkpoint.tiers, {}, &CheckpointTier::write).write + config_.restart +
         std::ranges::max(checkpoint.tiers, {}, &CheckpointTier::survives).load;
}

void Worker::expire() {
  const CampaignTime now = deadline_;
  if (state_ == State::training) book_training(now, goal_);
  book_until(now);
  switch (state_) {
    case State::checkpointing:
      held_.checkpoint({now, steps()});
      log_.begin_interval();
      log_.keep_until(held_.safe_steps());
      checkpoint_step_ = no_step;
      break;
    case State::noticing: enter(now, State::reconfiguring, config_.recovery.reconfigure); return;
    case State::saving:
      held_.lose_memory();
      suffer(now, {after_saving_}, blame_);
      [[fallthrough]];
    case State::detecting: enter(now, State::awaiting_nodes); return;
    case State::restarting:
      enter(now, State::loading);
      load_ = {};
      return;
    case State::loading: resume(); break;
    default: break;
  }
  proceed(now);
}

void Worker::set_step_time(CampaignTime now, Seconds step_time, Blame blame) {
  if (step_time == pace_.step) return;
  book_until(now);
  pace_.step = step_time;
  timeout_ = is_stalled() ? after(now, config_.recovery.transport_timeout) : never<Nanoseconds>;
  const bool holds_up = is_stalled() ? !is_recovering() : step_time > unstalled_step_ && state_ < State::noticing;
  if (blame && holds_up) blame_ = blame;
  if (!is_stalled() && step_time != unstalled_step_) {
    const Seconds change = step_time - std::exchange(unstalled_step_, step_time);
    if (const Blame culprit = blame ? blame : pace_.slowed_by.largest()) {
      slowdowns_.note(change, *culprit);
      pace_.slowed_by = slowdowns_.shares();
    }
  }
  if (state_ == State::training) train(now);
}

void Worker::set_sync_time(CampaignTime now, Seconds each_sync, Blame blame) {
  if (each_sync == pace_.sync) return;
  book_until(now);
  pace_.sync = each_sync;
  pace_.sync_slowed_by = blame;
  if (state_ == State::training) train(now);
}

void Worker::set_share(CampaignTime now, double share, double delivered, BlameShares blames) {
  book_until(now);
  pace_.shrunk_by = std::move(blames);
  const Seconds before = pace_.period();
  if (share != pace_.share && share > 0) held_.set_share(share);
  pace_.share = share;
  delivered_ = delivered;
  if (grows_) pace_.batch = std::max(share, delivered);
  if (pace_.period() != before && state_ == State::training) train(now);
}

void Worker::set_boost(CampaignTime now, double boost) {
  if (boost == pace_.boost) return;
  book_until(now);
  pace_.boost = boost;
  if (state_ == State::training) train(now);
}

void Worker::note_moves(CampaignTime now, Seconds step_time, std::span<const Culprit> displacing) {
  if (step_time == endless || (step_time == unstalled_step_ && step_time <= config_.healthy_step)) return;
  book_until(now);
  slowdowns_.note_moves(step_time - std::exchange(unstalled_step_, step_time), displacing, blame());
  pace_.slowed_by = slowdowns_.shares();
}

void Worker::await(CampaignTime now, Spent account, Blame blame) {
  book_until(now);
  awaited_ = account;
  blame_ = blame;
}

void Worker::crash(CampaignTime now, const Loss& loss, Seconds detect, Blame blame) {
  interrupt(now, State::detecting, blame);
  deadline_ = after(now, detect);
  held_.lose_memory();
  suffer(now, loss, blame);
}

void Worker::suffer(CampaignTime now, const Loss& loss, Blame blame) {
  held_.lose_checkpoints(now, loss);
  if (is_recovering()) roll_back(blame);
}

void Worker::fall_back(CampaignTime now, std::uint64_t rounds, Blame blame) {
  held_.keep_rounds(rounds);
  roll_back(blame);
  if (state_ == State::loading) load(now, {.delayed_by = blame});
}

void Worker::stop_in_order(CampaignTime now, Damage damage, Blame blame) {
  after_saving_ = std::min(damage, std::ranges::max(config_.checkpoint.tiers, {}, &CheckpointTier::survives).survives);
  interrupt(now, State::saving, blame);
  log_.lose_after(std::floor(steps()), blame);
  held_.set_aside(steps());
  deadline_ = after(now, held_.save(now, steps()));
}

void Worker::shrink(CampaignTime now, Seconds detect, Blame blame) {
  book_until(now);
  const double due = checkpoint_step_;
  const CampaignTime noticed = std::max(after(now, detect), state_ == State::noticing ? deadline_ : now);
  interrupt(now, State::noticing, blame);
  deadline_ = noticed;
  log_.lose_after(std::floor(steps()), blame);
  checkpoint_step_ = due;
  pace_.step = unstalled_step_;
}

void Worker::grow(CampaignTime now, Blame blame) {
  enter(now, State::reconfiguring, config_.recovery.reconfigure);
  blame_ = blame;
}

void Worker::restart(CampaignTime now, CampaignTime ready, Seconds length, Seconds step_time) {
  restart_ = length;
  enter(now, State::restarting, Seconds(ready - now) + length);
  set_step_time(now, step_time, blame_);
}

void Worker::load(CampaignTime now, const StateLoad& load) {
  book_until(now);
  const StateLoad before = std::exchange(load_, load);
  const bool goes_on = before.time < endless && before.from_peer == load.from_peer;
  if (goes_on && before.time == load.time) return;
  const bool partly = goes_on && before.time > Seconds{} && load.time < endless;
  deadline_ = after(now, (partly ? Seconds(deadline_ - now) / before.time : 1) * load.time);
}

void Worker::expect_waits(Seconds for_peers, Seconds for_transfer) {
  routine_wait_ = for_peers;
  routine_transfer_ = for_transfer;
}

void Worker::blame_wait(CampaignTime now, Blame blame) {
  if (blame == kept_waiting_by_) return;
  if (is_waiting() && kept_waiting_by_) book_until(now);
  kept_waiting_by_ = blame;
}

void Worker::begin_sync(CampaignTime now) {
  // A step that ends at this very moment is a whole one, whichever worker's event came first.
  if (state_ == State::training && deadline_ == now && !offer_ && !counts_to_target()) expire();
  in_transfer_ = true;
  if (state_ == State::awaiting_peers) enter(now, State::syncing);
  routine_wait_ += std::exchange(routine_transfer_, {});
  if (offer_) return;
  book_until(now);
  offer_ = std::floor(steps());
  barrier_ = std::max(*offer_ + overlap_steps_, std::ceil(steps()));
  if (state_ == State::training) proceed(now);
}

void Worker::abort_sync(CampaignTime now) {
  in_transfer_ = false;
  if (state_ == State::syncing) enter(now, State::awaiting_peers);
}

void Worker::end_sync(CampaignTime now) {
  book_until(now);
  held_.give(std::exchange(offer_, {}).value());
  in_transfer_ = false;
  steps_to_offer_ = steps_before_offer(*config_.sync, held_.rounds());
  if (state_ < State::noticing && !is_stalled()) blame_.reset();
  if (state_ == State::syncing || state_ == State::training) proceed(now);
}

void Worker::miss_sync(CampaignTime now, Blame cut_off) {
  if (state_ == State::training) book_until(now);
  if (cut_off && !is_recovering()) {
    const CampaignTime timeout = timeout_;
    interrupt(now, State::loading, cut_off);
    timeout_ = timeout;
    load_ = {};
    held_.set_aside(std::floor(steps()));
  }
  held_.miss(!is_recovering());
  if (is_recovering()) roll_back(blame_);
}

void Worker::taint(CampaignTime now, std::uint32_t id, bool runs_on_it) {
  if (std::ranges::count(held_.taints_in(steps_at(now)), id) > 0) return;
  held_.taint(id, runs_on_it ? std::optional(steps()) : std::nullopt);
}

void Worker::close(CampaignTime now) {
  book_until(now);
  log_.keep_until(steps());
}

void Worker::book_until(CampaignTime now) {
  if (now == booked_) return;
  if (state_ == State::training && !is_stalled()) {
    book_training(now, std::min(steps() + (Seconds(now - booked_) / period_), goal_));
  } else if (state_ == State::checkpointing) {
    book_pause(Spent::checkpoint, now, 1, {});
    log_.note_pause(delivered_ * Seconds(now - booked_));
  } else if (is_waiting()) {
    book_wait(now);
  } else if (state_ == State::loading) {
    book_load(now);
  } else {
    book_loss(state_ == State::awaiting_nodes ? awaited_ : account_of(state_), now, 1, blame_);
  }
  booked_ = now;
}

void Worker::book_wait(CampaignTime now) {
  const Seconds waited = now - booked_;
  const Seconds routine = std::min(waited, routine_wait_);
  routine_wait_ -= routine;
  book_pause(account_of(state_), now, 1, {});
  ledger_.charge(delivered_ * (waited - routine), kept_waiting_by_);
  log_.note_pause(delivered_ * routine);
}

void Worker::book_load(CampaignTime now) const {
  if (load_.time == endless) {
    book_loss(Spent::waiting, now, 1, load_.delayed_by);
    return;
  }
  const double usual = load_.usual < load_.time ? load_.usual / load_.time : 1;
  book_loss(Spent::restart, now, usual, blame_);
  book_loss(Spent::restart, now, 1 - usual, load_.delayed_by);
}

/// Books time in which it does not train. GPUs that have yet to arrive lose nothing by that.
void Worker::book_pause(Spent account, CampaignTime now, double share, Blame blame) const {
  ledger_.book(account, booked_, now, share * delivered_, blame);
  ledger_.book(Spent::no_nodes, booked_, now, share * (1 - delivered_), {});
}

void Worker::book_loss(Spent account, CampaignTime now, double share, Blame blame) const {
  book_pause(account, now, share, blame);
  if (blame && blame->in_network) ledger_.note_network_outage(share * Seconds(now - booked_));
}

void Worker::enter(CampaignTime now, State state, Seconds length) {
  book_until(now);
  state_ = state;
  deadline_ = after(now, length);
}

void Worker::interrupt(CampaignTime now, State state, Blame blame) {
  enter(now, state);
  blame_ = blame;
  offer_.reset();
  checkpoint_step_ = no_step;
  timeout_ = never<Nanoseconds>;
}

void Worker::roll_back(Blame blame) { log_.lose_after(held_.restorable_steps(), blame); }

void Worker::resume() {
  held_.resume(steps());
  log_.begin_interval();
  log_.keep_until(held_.safe_steps());
  steps_to_offer_ = steps_before_offer(*config_.sync, held_.rounds());
}

/// Chooses what to do at the end of a step. A checkpoint that falls on a sync comes after it, and so holds its result.
void Worker::proceed(CampaignTime now) {
  if (!offer_ && steps() >= next_offer() && next_offer() != target()) {
    offer_ = next_offer();
    barrier_ = *offer_ + overlap_steps_;
  }
  if (steps() == target()) {
    enter(now, State::done);
  } else if (offer_ && steps() >= barrier_) {
    enter(now, in_transfer_ ? State::syncing : State::awaiting_peers);
  } else if (steps() == checkpoint_step_) {
    enter(now, State::checkpointing, held_.policy().pause);
  } else {
    train(now);
  }
}

}  // namespace lightcone
