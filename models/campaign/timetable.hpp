#pragma once

#include <optional>

#include "campaign/rules.hpp"

namespace lightcone {

/// How a replica begins and ends.
struct Timetable {
  std::optional<double> target_steps;
  Seconds planned_duration;  // the given one, or what the target takes with no faults
  Seconds time_limit;
  Seconds series_interval;
};

/// For the slowest worker. Refuses a campaign of too many checkpoints and syncs.
Timetable plan_time(const CampaignSpec& spec, const Rules& slowest, const SyncPlan& sync);

/// Refuses a replica of this duration if it has too many faults, or its series too many bins.
void check_size(const CampaignSpec& spec, const Hazards& hazards, Seconds duration);

}  // namespace lightcone
