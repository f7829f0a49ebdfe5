#pragma once

#include "explanation/step_report.hpp"

namespace lightcone {

/// Faults and stragglers make other GPUs wait, so a breakdown shows them as bubbles and communication. They are judged
/// by running the step without them. Otherwise the largest loss is the limit, or if all are small, compute. Collective.
Limit find_limit(const StepTrial& trial, const StepReport& report);

}  // namespace lightcone
