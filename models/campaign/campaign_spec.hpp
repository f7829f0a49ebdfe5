#pragma once

#include <optional>
#include <vector>

#include "reliability/cause.hpp"
#include "scale_across/long_haul.hpp"

namespace lightcone {

struct CheckpointPolicy {
  Seconds interval;  // of training between two
  Seconds pause;
  Seconds persist;  // from the end of the pause until it is usable
};

struct RecoveryPolicy {
  Seconds detect;
  Seconds restart;
  Seconds transport_timeout;
  bool stops_on_link_fault;
};

/// [campaign], [checkpoint], [recovery], [failures], [scale_across] and [output].
struct CampaignSpec {
  Settings scenario;
  std::optional<Seconds> duration;  // with a target of steps or tokens, the limit
  std::optional<double> steps;
  std::optional<double> tokens;
  bool exact_steps;
  std::optional<std::uint32_t> full_steps;  // that an estimate may simulate in each replica
  CheckpointPolicy checkpoint;
  RecoveryPolicy recovery;
  std::vector<Cause> causes;
  LongHaul long_haul;
  std::optional<Seconds> series_interval;
  std::uint32_t event_replicas;

  bool has_end() const { return duration || steps || tokens; }
};

inline constexpr Seconds longest_campaign = std::chrono::years(100);

CampaignSpec read_campaign(const Settings& scenario);

}  // namespace lightcone
