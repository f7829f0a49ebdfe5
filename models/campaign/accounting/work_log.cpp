// This file finds the step of a worker's next checkpoint, and divides kept and lost training among the accounts.

#include "campaign/accounting/work_log.hpp"

#include <algorithm>
#include <utility>

namespace lightcone {

namespace {

/// An interval that exceeds whole steps by this share of one ends with them.
constexpr double rounding = 1e-6;

}  // namespace

double WorkLog::next_checkpoint(const TrainingPace& pace) const {
  if (const std::optional<double> every = config_.checkpoint_steps)
    return *every * std::max(std::floor(interval_began_ / *every) + 1, std::ceil(steps_ / *every));
  const double ahead = std::max(0.0, (config_.checkpoint.interval - trained_) / pace.period());
  return std::max({std::ceil(steps_ + ahead - rounding), std::ceil(steps_), interval_began_ + 1});
}

double WorkLog::steps_between_checkpoints(const TrainingPace& pace) const {
  return config_.checkpoint_steps.value_or(
      std::max(1.0, std::ceil((config_.checkpoint.interval / pace.period()) - rounding)));
}

void WorkLog::begin_interval_at(double step, Seconds period) {
  interval_began_ = step;
  trained_ = (steps_ - step) * period;
}

void WorkLog::train(CampaignTime from, CampaignTime to, const TrainingPace& pace, double steps) {
  at_risk_.push_back({from, to, pace, steps_, steps});
  shortfall_ += (steps - steps_) * (1 - pace.batch);
  steps_ = steps;
  trained_ += to - from;
  ledger_.note_training(from, to, pace.step / pace.boost);
}

void WorkLog::note_pause(Seconds time) {
  if (!at_risk_.empty()) at_risk_.back().pauses += time;
}

void WorkLog::lose_after(double steps, Blame blame) {
  while (!at_risk_.empty() && at_risk_.back().last_step > steps) {
    Stretch& last = at_risk_.back();
    const CampaignTime cut =
        std::min(last.to, after(last.from, std::max(0.0, steps - last.first_step) * last.pace.period()));
    ledger_.book(Spent::lost, cut, last.to, last.pace.share, blame);
    ledger_.book_shared(Spent::no_nodes, cut, last.to, 1 - last.pace.share, last.pace.shrunk_by);
    ledger_.charge(std::exchange(last.pauses, {}), blame);
    shortfall_ -= (last.last_step - std::max(steps, last.first_step)) * (1 - last.pace.batch);
    last.to = cut;
    last.last_step = steps;
    if (last.first_step >= steps) at_risk_.pop_back();
  }
  steps_ = std::min(steps_, steps);
}

void WorkLog::keep_until(double steps) {
  for (; !at_risk_.empty() && at_risk_.front().last_step <= steps; at_risk_.pop_front()) {
    const auto& [from, to, pace, first_step, last_step, pauses] = at_risk_.front();
    const Seconds whole = pace.full_period();
    const Seconds healthy = std::min(config_.healthy_step, pace.step);
    const Seconds routine = std::min(pace.sync, usual_sync_);
    ledger_.book_kept(from, to, healthy / pace.boost / whole, pace.boost);
    ledger_.book_shared(Spent::slowed, from, to, (pace.step - healthy) / pace.boost / whole, pace.slowed_by);
    ledger_.book(Spent::sync, from, to, routine / whole, {});
    ledger_.book(Spent::sync, from, to, (pace.sync - routine) / whole, pace.sync_slowed_by);
    ledger_.book_shared(Spent::no_nodes, from, to, 1 - pace.share, pace.shrunk_by);
  }
}

}  // namespace lightcone
