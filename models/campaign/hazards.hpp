#pragma once

#include "fabric/scripted_fault.hpp"
#include "reliability/failure_clocks.hpp"

namespace lightcone {

/// All that can go wrong in a design. Causes are numbered: the random ones first, and then those that only scripted or
/// recorded faults name.
class Hazards {
 public:
  Hazards(FailureClocks clocks, std::vector<ScriptedFault> scripted);

  const FailureClocks& clocks() const { return clocks_; }
  const std::vector<ScriptedFault>& scripted() const { return scripted_; }
  const std::vector<std::string>& cause_names() const { return names_; }
  std::uint32_t cause_of_scripted(std::uint32_t index) const { return scripted_causes_[index]; }

 private:
  FailureClocks clocks_;
  std::vector<ScriptedFault> scripted_;
  std::vector<std::string> names_;
  std::vector<std::uint32_t> scripted_causes_;
};

}  // namespace lightcone
