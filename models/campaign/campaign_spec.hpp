// This file holds the settings of a campaign, as read from the scenario.

#pragma once

#include <optional>
#include <vector>

#include "campaign/control/checkpoint_policy.hpp"
#include "campaign/control/recovery_policy.hpp"
#include "design/site_group.hpp"
#include "reliability/cause.hpp"
#include "reliability/climate.hpp"
#include "reliability/failure_clocks.hpp"
#include "reliability/repair_shop.hpp"
#include "scale_across/scale_across.hpp"

namespace lightcone {

/// The scenario's tables [campaign], [checkpoint], [recovery], [repair], [failures], [thermal], [scale_across] and
/// [output].
struct CampaignSpec {
  Settings scenario;                // It is kept so that a later error can name its key.
  std::optional<Seconds> duration;  // With a target of steps or tokens, this is the time limit.
  std::optional<double> steps;
  std::optional<double> tokens;
  bool exact_steps;                         // The whole step is simulated for each new state, and not estimated.
  std::optional<std::uint32_t> rehearsals;  // The estimate may simulate this many partial steps in each replica.
  std::uint32_t full_steps = 0;             // It may also simulate this many whole steps.
  bool follows_every_change = false;        // The estimate times each change at once, and samples none.
  CheckpointSpec checkpoint;
  RecoveryPolicy recovery;
  RepairPolicy repair;
  std::vector<Cause> causes;
  bool steady_start;  // When the run begins, repairs and orders are under way as in the long run.
  Climate climate;
  ScaleAcross across;
  std::optional<Seconds> series_interval;
  std::uint32_t event_replicas;  // This many replicas keep an event log.
  /// This many replicas, counted from the first, check the estimated step time against a full simulation.
  std::uint32_t audited_replicas = 4;

  /// Returns the time over which rates of faults are averaged.
  Seconds horizon() const { return duration.value_or(std::chrono::years(1)); }

  bool has_end() const { return duration || steps || tokens; }
};

inline constexpr Seconds longest_campaign = std::chrono::days(36'525);  // 100 years

/// Reads and checks the campaign's tables. The checks that need the job are in `check_campaign`.
CampaignSpec read_campaign(const Settings& scenario, const ScaleAcross& across);

/// Returns the clocks of a group's random faults. With no job, software faults scale with the whole cluster.
FailureClocks failure_clocks(const SiteGroup& group, const CampaignSpec& campaign);
/// Does the same for other causes than the campaign's.
FailureClocks failure_clocks(const SiteGroup& group, const CampaignSpec& campaign, std::vector<Cause> causes);

}  // namespace lightcone
