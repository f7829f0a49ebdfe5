#pragma once

#include <optional>
#include <vector>

#include "campaign/checkpoint_policy.hpp"
#include "campaign/recovery_policy.hpp"
#include "reliability/cause.hpp"
#include "reliability/climate.hpp"
#include "reliability/repair_shop.hpp"
#include "scale_across/scale_across.hpp"

namespace lightcone {

/// [campaign], [checkpoint], [recovery], [repair], [failures], [thermal], [scale_across] and [output].
struct CampaignSpec {
  Settings scenario;
  std::optional<Seconds> duration;  // with a target of steps or tokens, the limit
  std::optional<double> steps;
  std::optional<double> tokens;
  bool exact_steps;
  std::optional<std::uint32_t> rehearsals;  // that an estimate may make in each replica,
  std::uint32_t full_steps = 0;             // and the states that it may simulate
  CheckpointSpec checkpoint;
  RecoveryPolicy recovery;
  RepairPolicy repair;
  std::vector<Cause> causes;
  Climate climate;
  ScaleAcross across;
  std::optional<Seconds> series_interval;
  std::uint32_t event_replicas;

  /// What rates of faults are averaged over.
  Seconds horizon() const { return duration.value_or(std::chrono::years(1)); }

  bool has_end() const { return duration || steps || tokens; }
};

inline constexpr Seconds longest_campaign = std::chrono::days(36'525);  // 100 years

CampaignSpec read_campaign(const Settings& scenario);

}  // namespace lightcone
