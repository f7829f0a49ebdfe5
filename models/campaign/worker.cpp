#include "campaign/worker.hpp"

#include <algorithm>
#include <limits>

namespace lightcone {
namespace {

constexpr double no_step = std::numeric_limits<double>::infinity();

Spent account_of(Worker::State state) {
  using enum Worker::State;
  switch (state) {
    case training: return Spent::stalled;
    case checkpointing: return Spent::checkpoint;
    case syncing: return Spent::sync;
    case detecting: return Spent::detect;
    case restarting: return Spent::restart;
    default: return Spent::waiting;
  }
}

}  // namespace

Worker::Worker(const Rules& rules, Ledger& ledger)
    : rules_(rules), ledger_(ledger), log_(rules, ledger), step_time_(rules.healthy_step) {
  train({});
}

void Worker::expire() {
  const CampaignTime now = deadline_;
  if (state_ == State::training) {
    log_.train(booked_, now, step_time_, goal_);
    booked_ = now;
  }
  if (state_ == State::checkpointing) {
    log_.checkpoint(now);
    checkpoint_step_ = no_step;
  }
  if (state_ == State::syncing) log_.sync();
  if (state_ == State::detecting) {
    enter(now, State::awaiting_nodes);
  } else {
    proceed(now);
  }
}

void Worker::set_step_time(CampaignTime now, Seconds step_time) {
  if (step_time == step_time_) return;
  book_until(now);
  step_time_ = step_time;
  timeout_ = is_stalled() ? after(now, rules_.recovery.transport_timeout) : never<Nanoseconds>;
  if (state_ == State::training) train(now);
}

void Worker::crash(CampaignTime now) {
  enter(now, State::detecting, rules_.recovery.detect);
  log_.roll_back(now);
  checkpoint_step_ = no_step;
  timeout_ = never<Nanoseconds>;
}

void Worker::restart(CampaignTime now, Seconds step_time) {
  enter(now, State::restarting, rules_.recovery.restart + (log_.must_fetch() ? rules_.sync.fetch : Seconds{}));
  step_time_ = step_time;
}

void Worker::close(CampaignTime now) {
  book_until(now);
  log_.close();
}

double Worker::next_sync() const {
  return rules_.sync.inner_steps ? log_.synced_steps() + *rules_.sync.inner_steps : no_step;
}

void Worker::book_until(CampaignTime now) {
  if (now == booked_) return;
  if (state_ == State::training && !is_stalled()) {
    const double steps = log_.steps() + (Seconds(now - booked_) / (step_time_ + rules_.sync_per_step()));
    log_.train(booked_, now, step_time_, std::min(steps, goal_));
  } else {
    ledger_.book(account_of(state_), booked_, now);
  }
  booked_ = now;
}

void Worker::enter(CampaignTime now, State state, Seconds length) {
  book_until(now);
  state_ = state;
  deadline_ = after(now, length);
}

/// At the end of a step. A checkpoint that falls on a sync comes after it, and so holds its result.
void Worker::proceed(CampaignTime now) {
  if (log_.steps() == rules_.target_steps) {
    enter(now, State::done);
  } else if (log_.steps() == next_sync()) {
    enter(now, State::awaiting_peers);
  } else if (log_.steps() == checkpoint_step_) {
    enter(now, State::checkpointing, rules_.checkpoint.pause);
  } else {
    train(now);
  }
}

void Worker::train(CampaignTime now) {
  enter(now, State::training);
  if (is_stalled()) return;
  checkpoint_step_ = log_.next_checkpoint(step_time_);
  goal_ = std::min({checkpoint_step_, next_sync(), rules_.target_steps.value_or(no_step)});
  deadline_ = after(now, (goal_ - log_.steps()) * (step_time_ + rules_.sync_per_step()));
}

}  // namespace lightcone
