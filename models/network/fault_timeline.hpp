#pragma once

#include <span>
#include <vector>

#include "fabric/router.hpp"
#include "fabric/scripted_fault.hpp"
#include "lightcone/error.hpp"
#include "network/step_time.hpp"

namespace lightcone {

/// Scripted faults, as the stretches of time between their beginnings and ends.
struct FaultTimeline {
  std::span<const ScriptedFault> faults;

  static StepTime start_of(const ScriptedFault& fault) { return after(StepTime{}, fault.at); }
  static StepTime end_of(const ScriptedFault& fault) { return after(start_of(fault), fault.duration); }

  std::vector<Impairment> at(StepTime time) const {
    std::vector<Impairment> active;
    for (const ScriptedFault& fault : faults) {
      if (start_of(fault) <= time && time < end_of(fault)) active.push_back(fault.impairment);
    }
    return active;
  }

  StepTime next_change(StepTime time) const {
    StepTime next = never<Picoseconds>;
    for (const ScriptedFault& fault : faults) {
      for (const StepTime change : {start_of(fault), end_of(fault)}) {
        if (change > time) next = std::min(next, change);
      }
    }
    return next;
  }
};

/// Calls `model.run(router, from, until)` for one stretch after another, until that says that the program is done.
/// If it never does, throws a SimulationError with `model.why_stuck(router)`.
template <class Model>
void run_epochs(Model& model, const Fabric& fabric, const Placement& placement, std::span<const ScriptedFault> faults) {
  const FaultTimeline timeline{faults};
  for (StepTime from{};;) {
    const Health health(fabric, timeline.at(from));
    const Router router{fabric, health, placement};
    const StepTime until = timeline.next_change(from);
    if (model.run(router, from, until)) return;
    if (until == never<Picoseconds>) throw SimulationError("never finishes: " + model.why_stuck(router));
    from = until;
  }
}

}  // namespace lightcone
