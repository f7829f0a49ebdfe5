#include "campaign/work_log.hpp"

#include <algorithm>
#include <cmath>

namespace lightcone {

double WorkLog::next_checkpoint(Seconds step_time) const {
  constexpr double rounding = 1e-6;
  const double ahead = std::max(0.0, (rules_.checkpoint.interval - trained_) / (step_time + rules_.sync_per_step()));
  return std::max({std::ceil(steps_ + ahead - rounding), std::ceil(steps_), interval_began_ + 1});
}

void WorkLog::train(CampaignTime from, CampaignTime to, Seconds step_time, double steps) {
  steps_ = steps;
  trained_ += to - from;
  at_risk_.push_back({from, to, step_time, steps});
  ledger_.note_training(from, to, step_time);
}

void WorkLog::checkpoint(CampaignTime now) {
  writing_.push_back({steps_, after(now, rules_.checkpoint.persist)});
  interval_began_ = steps_;
  trained_ = {};
  finish_writing(now);
}

void WorkLog::sync() {
  synced_ = steps_;
  keep_until(synced_);
}

void WorkLog::roll_back(CampaignTime now) {
  finish_writing(now);
  writing_.clear();
  for (const Stretch& stretch : at_risk_) ledger_.book(Spent::lost, stretch.from, stretch.to);
  at_risk_.clear();
  interval_began_ = steps_ = std::max(saved_, synced_);
  trained_ = {};
}

void WorkLog::finish_writing(CampaignTime now) {
  for (; !writing_.empty() && writing_.front().usable <= now; writing_.pop_front()) saved_ = writing_.front().steps;
  keep_until(saved_);
}

void WorkLog::keep_until(double steps) {
  for (; !at_risk_.empty() && at_risk_.front().steps <= steps; at_risk_.pop_front()) {
    const Stretch& stretch = at_risk_.front();
    const Seconds whole = stretch.step_time + rules_.sync_per_step();
    ledger_.book(Spent::productive, stretch.from, stretch.to, rules_.healthy_step / whole);
    ledger_.book(Spent::slowed, stretch.from, stretch.to, (stretch.step_time - rules_.healthy_step) / whole);
    ledger_.book(Spent::sync, stretch.from, stretch.to, rules_.sync_per_step() / whole);
  }
}

}  // namespace lightcone
