#include "campaign/worker.hpp"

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

}  // namespace

Worker::Worker(const Rules& rules, Ledger::Page page, Seconds each_sync)
    : rules_(rules),
      page_(page),
      log_(rules, page),
      pace_{rules.healthy_step, each_sync},
      unstalled_step_(rules.healthy_step),
      stride_(rules.sync.is_synchronous() ? no_step : rules.sync.stride(0)) {
  train({});
}

double Worker::steps_at(CampaignTime now) {
  book_until(now);
  return steps();
}

void Worker::expire() {
  const CampaignTime now = deadline_;
  switch (state_) {
    case State::training:
      log_.train(booked_, now, pace_, goal_);
      booked_ = now;
      break;
    case State::checkpointing:
      log_.checkpoint(now);
      checkpoint_step_ = no_step;
      break;
    case State::noticing: reconfigure(now); return;
    case State::saving: log_.roll_back(now, after_saving_, blame_); [[fallthrough]];
    case State::detecting: enter(now, State::awaiting_nodes); return;
    default: break;
  }
  proceed(now);
}

void Worker::set_step_time(CampaignTime now, Seconds step_time, Blame blame) {
  if (step_time == pace_.step) return;
  book_until(now);
  pace_.step = step_time;
  timeout_ = is_stalled() ? after(now, rules_.recovery.transport_timeout) : never<Nanoseconds>;
  if (is_stalled() && !is_recovering()) blame_ = blame;
  if (!is_stalled() && step_time > std::exchange(unstalled_step_, step_time) && blame) pace_.slowed_by = blame;
  if (state_ == State::training) train(now);
}

void Worker::set_sync_time(CampaignTime now, Seconds each_sync) {
  if (each_sync == pace_.sync) return;
  book_until(now);
  pace_.sync = each_sync;
  if (state_ == State::training) train(now);
}

void Worker::set_share(CampaignTime now, double share, Blame blame) {
  book_until(now);
  if (share < pace_.share) pace_.shrunk_by = blame;
  pace_.share = share;
}

void Worker::crash(CampaignTime now, Damage damage, Seconds detect, Blame blame) {
  interrupt(now, State::detecting, blame);
  deadline_ = after(now, detect);
  log_.roll_back(now, damage, blame);
}

void Worker::suffer(CampaignTime now, Damage damage) {
  set_up_.reset();
  log_.roll_back(now, damage, blame_);
}

void Worker::stop_in_order(CampaignTime now, Damage damage, Blame blame) {
  after_saving_ = std::min(damage, std::ranges::max(rules_.checkpoint.tiers, {}, &CheckpointTier::survives).survives);
  interrupt(now, State::saving, blame);
  deadline_ = after(now, log_.save(now, blame));
}

void Worker::shrink(CampaignTime now, Seconds detect, Blame blame) {
  const double due = checkpoint_step_;
  const CampaignTime noticed = std::max(after(now, detect), state_ == State::noticing ? deadline_ : now);
  interrupt(now, State::noticing, blame);
  deadline_ = noticed;
  log_.lose_step_in_hand(blame);
  checkpoint_step_ = due;
  pace_.step = unstalled_step_;
}

void Worker::strand(CampaignTime now, Blame blame) {
  interrupt(now, State::awaiting_nodes, blame);
  log_.roll_back(now, Damage::software, blame);
  set_up_ = now;
  load_ = endless;
}

bool Worker::find_state(Seconds fetch) {
  const std::optional<Seconds> own = log_.load_time();
  fetches_ = !own;
  load_ = own.value_or(fetch);
  return !lacks_peer();
}

void Worker::restart(CampaignTime now, CampaignTime ready, Seconds step_time) {
  const std::optional<CampaignTime> set_up = std::exchange(set_up_, {});
  enter(now, State::restarting,
        (set_up ? Seconds(std::max(ready, *set_up) - now) : Seconds(ready - now) + rules_.restart) + load_);
  set_step_time(now, step_time, blame_);
}

void Worker::set_fetch_time(CampaignTime now, Seconds fetch, Blame blame) {
  if (fetch == load_) return;
  const Seconds left = deadline_ - now;
  const Seconds before = std::max(Seconds{}, left - load_);
  const double share = left < load_ ? left / load_ : 1;
  load_ = fetch;
  if (lacks_peer()) {
    interrupt(now, State::awaiting_nodes, blame);
    set_up_ = after(now, before);
  } else {
    deadline_ = after(now, before + (share * fetch));
  }
}

void Worker::begin_sync(CampaignTime now, Seconds usual, Blame blame) {
  in_transfer_ = true;
  if (state_ == State::awaiting_peers) {
    blame_.reset();
    book_until(std::min(now, after(booked_, usual)));
    blame_ = blame;
    enter(now, State::syncing);
    blame_.reset();
  }
  if (offer_) return;
  book_until(now);
  offer_ = std::floor(log_.steps());
  barrier_ = std::max(*offer_ + rules_.sync.overlap_steps, std::ceil(log_.steps()));
  if (state_ == State::training) proceed(now);
}

void Worker::abort_sync(CampaignTime now) {
  in_transfer_ = false;
  if (state_ == State::syncing) enter(now, State::awaiting_peers);
}

void Worker::end_sync(CampaignTime now, double stride) {
  book_until(now);
  log_.sync(offer_.value());
  offer_.reset();
  in_transfer_ = false;
  stride_ = stride;
  if (state_ == State::syncing || state_ == State::training) proceed(now);
}

void Worker::taint(CampaignTime now, std::uint32_t id, bool own) {
  book_until(now);
  const double before_sync = std::max(offer_.value_or(next_offer()) - 0.5, log_.synced_steps());
  log_.taint(id, own ? std::min(log_.steps(), before_sync) : before_sync);
}

bool Worker::is_spoilt(CampaignTime now, std::uint32_t id) {
  book_until(now);
  return log_.steps() > log_.tainted_after(id).value_or(no_step);
}

bool Worker::purge(CampaignTime now, std::uint32_t id, bool own) {
  const std::optional<double> clean = log_.tainted_after(id);
  if (!clean || (!own && log_.synced_steps() <= *clean)) {
    log_.lift(id);
    return false;
  }
  log_.purge(now, id);
  return true;
}

void Worker::close(CampaignTime now) {
  book_until(now);
  log_.close();
}

void Worker::book_until(CampaignTime now) {
  if (now == booked_) return;
  if (state_ == State::training && !is_stalled()) {
    const double steps = log_.steps() + (Seconds(now - booked_) / pace_.period());
    log_.train(booked_, now, pace_, std::min(steps, goal_));
  } else {
    const bool routine = state_ == State::checkpointing || state_ == State::syncing || state_ == State::done;
    page_.book(account_of(state_), booked_, now, 1, routine ? Blame{} : blame_);
    if (!routine && state_ != State::awaiting_peers && blame_ && blame_->in_network)
      page_.note_network_outage(booked_, now);
  }
  booked_ = now;
}

void Worker::enter(CampaignTime now, State state, Seconds length) {
  book_until(now);
  state_ = state;
  deadline_ = after(now, length);
}

void Worker::interrupt(CampaignTime now, State state, Blame blame) {
  enter(now, state);
  blame_ = blame;
  set_up_.reset();
  offer_.reset();
  checkpoint_step_ = no_step;
  timeout_ = never<Nanoseconds>;
}

/// At the end of a step. A checkpoint that falls on a sync comes after it, and so holds its result.
void Worker::proceed(CampaignTime now) {
  if (!offer_ && log_.steps() >= next_offer() && next_offer() != target()) {
    offer_ = next_offer();
    barrier_ = *offer_ + rules_.sync.overlap_steps;
  }
  if (log_.steps() == target()) {
    enter(now, State::done);
  } else if (offer_ && log_.steps() >= barrier_) {
    enter(now, in_transfer_ ? State::syncing : State::awaiting_peers);
  } else if (log_.steps() == checkpoint_step_) {
    enter(now, State::checkpointing, rules_.checkpoint.pause);
  } else {
    train(now);
  }
}

void Worker::train(CampaignTime now) {
  enter(now, State::training);
  if (is_stalled()) return;
  checkpoint_step_ = log_.next_checkpoint(pace_);
  goal_ = std::min({checkpoint_step_, offer_ ? barrier_ : next_offer(), target().value_or(no_step)});
  deadline_ = after(now, (goal_ - log_.steps()) * pace_.period());
}

}  // namespace lightcone
