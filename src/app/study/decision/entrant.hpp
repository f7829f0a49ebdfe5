// Defines what a decision knows of each design, and the limits by which it drops one before any replica.

#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "results/records.hpp"
#include "study/decision/decision_spec.hpp"

namespace lightcone {

/// How one replica ended.
struct Finish {
  double time_s = NAN;   // A replica that is left out of a comparison has none.
  bool reached = false;  // It is false if the time limit came before the target.
  double cost = NAN;
  /// This leaves out the waits for nodes, which a slower step would not make longer.
  double working_s = NAN;
  std::vector<double> inputs;
  /// These are the design's under those inputs, if there are any.
  double capital = NAN;
  double power_w = NAN;
};

/// A design point of a decision. A figure that is not known yet is NaN.
struct Entrant {
  std::string label;
  std::string reason;  // why it cannot run, if it cannot
  /// This is equal for designs that have the same kinds of GPU.
  std::string gpus;
  double capital = NAN;
  double power_w = NAN;
  double healthy_step_s = NAN;
  double expected_error = NAN;
  /// No replica can finish sooner than this.
  double shortest_run_s = NAN;
  std::vector<RareEvent> rare_events;
  /// These are its first replicas, as far as none is missing.
  std::vector<Finish> finishes;
};

enum class BrokenLimit : std::uint8_t { none, infeasible, budget, power, deadline };

/// Returns the first limit that a design is known to break, without any of its replicas.
inline BrokenLimit broken_limit(const Entrant& entrant, const DecisionSpec& spec) {
  // A site that is capped at the limit draws just that, but for rounding.
  constexpr double rounding = 1 + 1e-12;
  if (!entrant.reason.empty()) return BrokenLimit::infeasible;
  if (spec.budget && entrant.capital > *spec.budget * rounding) return BrokenLimit::budget;
  if (spec.power && entrant.power_w > spec.power->value * rounding) return BrokenLimit::power;
  if (spec.deadline && entrant.shortest_run_s > spec.deadline->count() * rounding) return BrokenLimit::deadline;
  return BrokenLimit::none;
}

}  // namespace lightcone
