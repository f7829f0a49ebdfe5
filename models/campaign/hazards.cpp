#include "campaign/hazards.hpp"

#include <algorithm>

namespace lightcone {

Hazards::Hazards(FailureClocks clocks, std::vector<ScriptedFault> scripted)
    : clocks_(std::move(clocks)), scripted_(std::move(scripted)) {
  for (const Cause& cause : clocks_.causes()) names_.push_back(cause.name);
  for (const ScriptedFault& fault : scripted_) {
    const std::string name =
        fault.cause.empty() ? std::string(fault.planned ? planned_cause : scripted_cause) : fault.cause;
    scripted_causes_.push_back(static_cast<std::uint32_t>(std::ranges::find(names_, name) - names_.begin()));
    if (scripted_causes_.back() == names_.size()) names_.push_back(name);
  }
}

}  // namespace lightcone
