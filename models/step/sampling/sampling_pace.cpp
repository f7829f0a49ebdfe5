// Sets the wait for the next sample, from the work so far and from how much the samples have differed.

#include "step/sampling/sampling_pace.hpp"

#include <algorithm>

namespace lightcone {
namespace {

/// This share of the allowance is available from the start.
constexpr double first_share = 0.25;
/// Damage builds up early in a run, so a wait is at most `first_wait` of the run plus `growth` times what has passed.
/// Nor is it over `longest_wait` of the run, unless samples are too dear even for `most_allowances`.
constexpr double first_wait = 0.02;
constexpr double growth = 8;
constexpr double longest_wait = 0.5;
constexpr double overdue_share = 0.02;

}  // namespace

bool SamplingPace::is_overdue(Seconds now) const { return now >= next_ + (overdue_share * budget_.duration); }

Seconds SamplingPace::paid_at(double multiple) const {
  return budget_.duration * ((spent_ / (multiple * budget_.allowance)) - first_share);
}

/// If the step drifts by d between two samples, the error of holding the first has a variance of d² / 3 over that wait.
/// With waits of a share h of the run, the error of the run's mean then has a variance of h d² / 3.
void SamplingPace::note(const Timing& timing) {
  const auto changes = static_cast<double>(timing.changes);
  spent_ += timing.work;
  changes_ += changes;
  squares_ += changes * timing.effect * timing.effect;
  latest_ = timing.at;

  Seconds wait = paid_at(1) - latest_;
  if (squares_ > 0)
    wait =
        std::min(wait, budget_.duration * (3 * budget_.standard_error * budget_.standard_error * changes_ / squares_));
  wait = std::max(std::min(wait, longest_wait * budget_.duration), paid_at(budget_.most_allowances) - latest_);
  wait = std::min(wait, (first_wait * budget_.duration) + (growth * latest_));
  // A sample that comes with the very next event would lag behind it, and save nothing.
  if (wait * static_cast<double>(events_) < 2 * latest_) wait = {};
  next_ = latest_ + (wait * (0.5 + random_.uniform()));
}

}  // namespace lightcone
