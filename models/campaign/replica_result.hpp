#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lightcone/units.hpp"
#include "reliability/campaign_time.hpp"

namespace lightcone {

/// The time budget: where the job's GPU time goes.
enum class Spent : std::uint8_t { productive, slowed, stalled, checkpoint, sync, lost, detect, restart, waiting };

inline constexpr std::array<std::string_view, 9> spent_names{"productive", "slowed", "stalled", "checkpoint", "sync",
                                                             "lost",       "detect", "restart", "waiting"};

struct Incident {
  enum class Kind : std::uint8_t { fault, repair, restart, worse, found, quarantine, stock_out };

  Seconds time;
  Kind kind;
  std::uint32_t cause;  // for a restart, that of the stop
  std::string target;
};

inline constexpr std::array<std::string_view, 7> incident_names{"fault", "repair",     "restart",  "worse",
                                                                "found", "quarantine", "stock_out"};

/// One state's step time by both models.
struct Audit {
  Seconds estimate;
  Seconds simulated;
};

/// Means over bins of time.
struct ReplicaSeries {
  std::vector<double> goodput;
  std::vector<double> step_time;  // NaN where nothing trained
  std::vector<double> nodes_down;
  std::vector<double> links_down;
};

/// Of the syncs that were completed.
struct LongHaulTraffic {
  Bytes bytes;
  double use = 0;       // of the busiest route, over the whole run
  Seconds sync_time{};  // on average, for the whole payload
};

struct ReplicaResult {
  Seconds duration{};
  bool finished = true;  // false if it met its time limit before its target
  double steps = 0;      // kept, as a mean over workers by their tokens
  double interruptions = 0;
  double nodes_down = 0;      // mean over time,
  double nodes_down_p99 = 0;  // and what is passed for 1% of it
  double network_uptime = 1;
  double link_availability = 1;
  double stock_outs = 0;
  LongHaulTraffic long_haul;
  std::array<double, spent_names.size()> time_budget{};
  std::vector<double> waiting;   // by site, as a share of its own GPU time
  std::vector<double> failures;  // by cause
  std::vector<double> lost_gpu_hours;
  ReplicaSeries series;
  std::vector<Incident> incidents;
  std::optional<Audit> audit;

  double share(Spent account) const { return time_budget[static_cast<std::size_t>(account)]; }
};

}  // namespace lightcone
