#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fabric/scripted_fault.hpp"
#include "reliability/life_law.hpp"
#include "reliability/time_law.hpp"

namespace lightcone {

enum class Effect : std::uint8_t {
  outage,       // the part is down or slow until it is repaired
  flap,         // or until it recovers by itself
  hang,         // it stops the job, and only the watchdog finds that
  corruption,   // it spoils the job's state, and is found after a delay
  degradation,  // it loses speed step by step, and dies after a delay
};

/// A `share` of some parts, taken in runs of `size`, whose hazard is `factor` times the others'.
struct Frailty {
  double share = 0;
  double factor = 1;
  std::uint32_t size = 1;

  double mean_factor() const { return 1 + (share * (factor - 1)); }
};

/// One way in which parts of one kind fail.
struct Cause {
  /// Which of the parts of its kind it strikes.
  enum class Choice : std::uint8_t { all, leaves, circuit_switches };

  std::string name;
  PartKind part;
  Choice choice;
  std::optional<FailureRate> rate;  // one over the mean life; none: a transceiver's is that of its medium
  bool per_gpu;                     // the rate is for each GPU of the node or job
  LifeLaw life;
  Seconds age;      // of the first parts, at the start
  Seconds burn_in;  // that every part has survived before it is put in
  std::optional<double> activation_energy;
  Frailty bad_lots;   // among the first parts
  Frailty offenders;  // among the places, whatever part is in them

  Effect effect;
  std::vector<float> capacities;      // what is left of the part's speed; of a degradation, in turn
  TimeLaw delay;                      // until a corruption is found, or a degraded part dies
  std::optional<double> nodes_share;  // a fault of many nodes takes down only this share, each as a fault of its own
  TimeLaw repair;

  /// True if it ends with a crew and a new part, which starts all the part's lives anew.
  bool replaces_part() const { return effect != Effect::flap && (part < PartKind::job || nodes_share); }

  /// True if a new part changes when it next strikes.
  bool heeds_new_parts() const { return life.has_memory() || bad_lots.share > 0; }
};

/// The causes under which [[fault]] entries are counted, unless they name one.
inline constexpr std::string_view scripted_cause = "scripted";
inline constexpr std::string_view planned_cause = "maintenance";

inline std::string cause_name_of(const ScriptedFault& fault) {
  return fault.cause.empty() ? std::string(fault.planned ? planned_cause : scripted_cause) : fault.cause;
}

/// The preset's causes with the scenario's own laid over them, by name. It leaves [failures] unfinished.
std::vector<Cause> read_causes(const Settings& failures);

}  // namespace lightcone
