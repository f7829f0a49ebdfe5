// Times a small piece of a design point's real work on this core, from which the cost of a study can be forecast.
#pragma once

#include "study/plan.hpp"

namespace lightcone {

/// The processor times that a pilot run has found for one design point, and the sizes of what the point stores.
struct Pilot {
  /// This places the job, simulates its healthy step and prepares the estimate.
  Seconds step{};
  /// This explains the healthy step, and tries its advice.
  Seconds explanation{};
  /// This builds the design and its campaign.
  Seconds opening{};
  /// This prices the design, and runs its rare events.
  Seconds header{};
  Seconds audit{};
  Seconds replica{};
  /// The campaign would last this long with no faults.
  Seconds duration{};
  /// A replica's record has this many numbers, besides its events.
  double numbers = 0;
  /// The point's rare events have this many figures in all.
  double rare_figures = 0;
};

/// Returns the processor time that the process has used so far.
Seconds processor_time();

/// A replica that would take longer than both `patience` and the healthy step is not run to its end. Throws what a run
/// of the point would.
Pilot run_pilot(const Plan& plan, std::uint32_t point, Seconds patience);

}  // namespace lightcone
