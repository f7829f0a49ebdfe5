// Implements the part of Worker that trains: up to the next step at which something happens, and through the
// checkpoints and rounds that need no events of their own.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "campaign/control/worker.hpp"

namespace lightcone {
namespace {

constexpr double no_step = std::numeric_limits<double>::infinity();

}  // namespace

void Worker::train(CampaignTime now) {
  enter(now, State::training);
  if (is_stalled()) return;
  period_ = pace_.period();
  checkpoint_step_ = log_.next_checkpoint(pace_);
  aim();
}

/// Finds the step at which training next needs an event.
void Worker::aim() {
  goal_ = std::min({next_pause(), offer_ ? barrier_ : next_offer(), target().value_or(no_step)});
  deadline_ = time_of_step(goal_);
}

double Worker::next_pause() const { return held_.policy().pause > Seconds{} ? checkpoint_step_ : no_step; }

/// Books the training up to `now`, by which it has done `steps` in all. The checkpoints that it has passed on the way
/// have no pause, and are written here. One that is due at the goal waits, because a sync there comes first.
void Worker::book_training(CampaignTime now, double steps) {
  const double reached = std::min(steps + (Nanoseconds(1) / period_), std::nextafter(goal_, 0.0));
  if (reached < checkpoint_step_) {
    log_.train(std::exchange(booked_, now), now, pace_, steps);
    return;
  }
  const double spacing = log_.steps_between_checkpoints(pace_);
  const double further = std::floor((std::floor(reached) - checkpoint_step_) / spacing);
  const double last = checkpoint_step_ + (further * spacing);
  held_.checkpoint(
      {std::min(now, time_of_step(last)), last, static_cast<std::uint64_t>(further) + 1, spacing * period_, spacing});
  log_.train(std::exchange(booked_, now), now, pace_, std::max(steps, last));
  log_.begin_interval_at(last, period_);
  log_.keep_until(held_.safe_steps());
  checkpoint_step_ = last + spacing;
}

CampaignTime Worker::quiet_until() const {
  if (held_.may_spread_taint()) return {};
  // The time of a load changes with each round, until the worker's own copy is of no more use.
  if (is_recovering()) return state_ == State::loading && held_.own_copy_is_of_use() ? CampaignTime{} : deadline_;
  if (state_ != State::training || is_stalled() || offer_) return {};
  return time_of_step(std::min(next_pause(), config_.target_steps.value_or(no_step)));
}

/// Does what `expire`, `begin_sync` and `end_sync` would do to a worker that reaches its barrier during the transfer.
void Worker::wait_for_round(CampaignTime end, double given, Blame blame) {
  goal_ = given + overlap_steps_;
  book_training(time_of_step(goal_), goal_);
  state_ = State::syncing;
  routine_wait_ += std::exchange(routine_transfer_, {});
  kept_waiting_by_ = blame;
  enter(end, State::training);
}

void Worker::end_quiet_rounds(std::uint64_t rounds) {
  if (is_recovering()) {
    for (std::uint64_t round = 0; round < rounds; ++round) held_.miss(false);
    roll_back(blame_);
  } else if (steps() >= next_offer()) {
    proceed(booked_);
  } else {
    aim();
  }
}

}  // namespace lightcone
