#pragma once

#include <vector>

#include "fabric/part.hpp"
#include "lightcone/settings.hpp"

namespace lightcone {

struct ScriptedFault {
  Impairment impairment;
  Seconds at;
  Seconds duration;  // infinite if it is never repaired

  // These concern campaigns alone.
  std::string cause;
  std::optional<Seconds> every;
  bool planned = false;
  bool recorded = false;  // in a trace
};

/// Reads [[fault]].
std::vector<ScriptedFault> read_scripted_faults(const Settings& scenario, const Fabric& fabric);

}  // namespace lightcone
