#pragma once

#include "fabric/scripted_fault.hpp"

namespace lightcone {

/// The faults of the file that `failures.trace` names, if it names one: a JSON list of the starts and ends of node
/// faults, or a table of start, end, part and cause. Nodes that go by names of their own are spread evenly over the
/// cluster, in the order in which they first appear.
std::vector<ScriptedFault> read_fault_trace(const Settings& failures, const Estate& estate);

}  // namespace lightcone
