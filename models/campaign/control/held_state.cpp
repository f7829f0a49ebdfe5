// Works out the step from which a worker can resume, given its checkpoints, the rounds and any corruption.
#include "campaign/control/held_state.hpp"

#include <algorithm>
#include <cmath>

namespace lightcone {
namespace {

double whole_steps(double steps) {
  constexpr double rounding = 1e-4;
  return std::floor(steps + rounding);
}

}  // namespace

double HeldState::restorable_steps() const {
  const StateVersion own = newest().version;
  const double shared = rounds_.back().mean;
  if (rounds() - own.rounds >= fragments_) return whole_steps(shared);
  double gain = 0;
  for (std::uint64_t later = own.rounds + 1; later <= rounds(); ++later) gain += round(later).fragment - own.steps;
  return whole_steps(std::max(shared, own.steps + (gain / fragments_)));
}

Seconds HeldState::load_time() const { return own_copy_is_of_use() ? newest().load : Seconds{}; }

/// If the job has rounds, a later round may replace the work that a checkpoint has not shared.
double HeldState::safe_steps() const {
  const StateVersion safest = store_.safest(clean_of_all());
  return sync_.rounds_save_work() ? whole_steps(round(safest.rounds).mean) : safest.steps;
}

void HeldState::checkpoint(const CheckpointSeries& series) {
  store_.write(series, rounds());
  if (rounds_.size() >= forgets_at_) forget_old_rounds();
}

/// No rollback goes below the safe steps, so no later corruption can spoil a checkpoint that has fewer, and the job
/// never needs the rounds before that one. The margin covers the rounding of a mean over fragments to whole steps.
void HeldState::forget_old_rounds() {
  constexpr std::size_t least_batch = 1024;
  const double margin = 1.0 + sync_.schedule().inner_steps;
  const std::uint64_t oldest = store_.safest({safe_steps() - margin, clean_of_all().rounds}).rounds;
  if (oldest > forgotten_ + fragments_) {
    const std::uint64_t count = oldest - fragments_ - forgotten_;
    rounds_.erase(rounds_.begin(), rounds_.begin() + static_cast<std::ptrdiff_t>(count));
    forgotten_ += count;
  }
  forgets_at_ = least_batch + (2 * rounds_.size());
}

void HeldState::miss(bool listening) {
  rounds_.push_back({last_given(), work_in_next_fragment(), rounds_.back().mean});
  if (listening) memory_.value().rounds = rounds();
}

void HeldState::keep_rounds(std::uint64_t rounds) {
  rounds_.resize(rounds + 1 - forgotten_);
  last_fetch_ = std::min(last_fetch_, rounds);
  for (auto& [id, clean] : taints_) {
    if (clean.rounds >= rounds) clean.rounds = any_version.rounds;
  }
}

void HeldState::resume(double steps) {
  if (!is_current()) last_fetch_ = rounds();
  memory_ = {steps, rounds()};
  store_.resume(steps);
}

void HeldState::taint(std::uint32_t id, std::optional<double> steps) {
  taints_.try_emplace(id, any_version).first->second.steps = steps.value_or(any_version.steps);
}

std::vector<std::uint32_t> HeldState::taints_in(double steps) const {
  std::vector<std::uint32_t> ids;
  for (const auto& [id, clean] : taints_) {
    if (steps > clean.steps) ids.push_back(id);
  }
  return ids;
}

bool HeldState::may_spread_taint() const {
  return std::ranges::any_of(taints_, [](const auto& entry) {
    return entry.second.steps < any_version.steps && entry.second.rounds == any_version.rounds;
  });
}

void HeldState::taint_rounds(std::uint32_t id) {
  StateVersion& clean = taints_.try_emplace(id, any_version).first->second;
  clean.rounds = std::min(clean.rounds, rounds());
}

bool HeldState::is_spoilt(std::uint32_t id, double steps) const {
  return !StateVersion{steps, rounds()}.is_within(clean_until(id));
}

bool HeldState::purge(CampaignTime now, std::uint32_t id, double steps) {
  const StateVersion clean = clean_until(id);
  taints_.erase(id);
  if (StateVersion{steps, memory_ ? memory_->rounds : rounds()}.is_within(clean)) return false;
  store_.suffer(now, {});
  store_.discard_beyond(clean);
  return true;
}

StateVersion HeldState::clean_of_all() const {
  StateVersion clean = any_version;
  for (const auto& [id, limit] : taints_)
    clean = {std::min(clean.steps, limit.steps), std::min(clean.rounds, limit.rounds)};
  return clean;
}

StateVersion HeldState::clean_until(std::uint32_t id) const {
  const auto found = taints_.find(id);
  return found == taints_.end() ? any_version : found->second;
}

}  // namespace lightcone
