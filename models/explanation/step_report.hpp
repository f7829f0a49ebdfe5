#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "explanation/step_trial.hpp"
#include "workload/accounts.hpp"

namespace lightcone {

struct TrafficKind {
  std::string_view name;
  StepAccount account;
};

inline constexpr std::array<TrafficKind, 5> traffic_kinds{{{"tensor", tensor_account},
                                                           {"context", context_account},
                                                           {"expert", expert_account},
                                                           {"data", data_account},
                                                           {"pipeline", bubble_account}}};

struct LinkReport {
  LinkId id;
  std::string name;
  std::string direction;  // "up" is away from the GPUs
  std::string tier;
  double use;
};

struct TierReport {
  std::string name;
  std::uint32_t links;
  double mean_use;
  double peak_use;
  std::vector<double> series;
  std::vector<LinkReport> busiest;
};

/// Its `exposed` and `for_peers` sum to its account's part of the breakdown.
struct Communication : Exposure {
  TrafficKind kind;
  std::optional<LinkReport> busiest;  // with this traffic alone
};

/// What limits a step. The names that do not apply to the cause are empty.
struct Limit {
  std::string cause;
  double share;  // of the step's time
  std::string sentence;
  std::string kind;
  std::string tier;
  std::string part;
};

/// Where the time of a step goes, in the user's seconds. docs/step-output.md defines each figure.
struct StepReport {
  Seconds time;
  Seconds healthy_time;
  Seconds predicted_time;                    // before it was scaled to a measured step
  std::vector<Seconds> breakdown;            // by StepAccount
  std::vector<Communication> communication;  // in the order of `traffic_kinds`
  Seconds bin;                               // of the tiers' series
  std::vector<TierReport> tiers;
  Limit limit;

  /// Without the waits for sends that are on their way.
  Seconds bubble() const { return communication.back().for_peers; }

  /// Tier by tier.
  std::vector<LinkReport> busiest_links() const;
};

/// Collective, as finding the limit may run the step again.
StepReport explain(const StepTrial& trial);

}  // namespace lightcone
