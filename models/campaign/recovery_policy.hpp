#pragma once

#include <optional>
#include <vector>

#include "lightcone/settings.hpp"

namespace lightcone {

/// Takes `time` on `gpus`, and grows as that power of the job's size.
struct RestartPhase {
  Seconds time;
  double gpus = 1;
  double growth = 0;
};

/// A link that flaps so often within some time is taken out and replaced.
struct Quarantine {
  std::uint32_t flaps;
  Seconds within;
  Seconds repair;
};

/// A share of degrading parts is noticed after a time. Each stays in use until the last `swap` of its repair.
struct Telemetry {
  double coverage;
  Seconds after;
  Seconds swap;
};

/// [recovery].
struct RecoveryPolicy {
  bool elastic;
  Seconds detect;
  Seconds watchdog;
  std::vector<RestartPhase> restart_phases;
  Seconds reconfigure;
  Seconds transport_timeout;
  std::optional<Seconds> reroute;
  bool stops_on_link_fault;
  std::optional<std::uint32_t> warm_spares;  // in each site; by default all
  Seconds cold_start;
  std::optional<Seconds> evict_after;  // a slow GPU or node
  std::optional<Quarantine> quarantine;
  std::optional<Telemetry> telemetry;

  Seconds restart_time(double gpus) const;
};

RecoveryPolicy read_recovery(const Settings& settings);

}  // namespace lightcone
