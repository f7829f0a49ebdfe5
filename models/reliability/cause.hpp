#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fabric/part.hpp"
#include "reliability/repair_time.hpp"

namespace lightcone {

/// One way in which parts of one kind fail, at a constant rate.
struct Cause {
  std::string name;
  PartKind part;
  std::optional<FailureRate> rate;  // none: a transceiver's is that of its medium
  bool per_gpu;                     // the rate is for each GPU of the node or job
  RepairTime repair;
};

/// The cause under which [[fault]] entries are counted.
inline constexpr std::string_view scripted_cause = "scripted";

/// Reads [failures]: the preset's causes with the scenario's own laid over them, by name.
std::vector<Cause> read_causes(const Settings& failures);

}  // namespace lightcone
