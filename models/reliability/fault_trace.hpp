#pragma once

#include "fabric/scripted_fault.hpp"
#include "reliability/incident_log.hpp"

namespace lightcone {

/// Hosts whose names no fabric's file has are spread evenly over the cluster, in the order in which they first appear.
std::vector<ScriptedFault> place_incidents(const IncidentLog& log, const Estate& estate);

/// The faults of the file that `failures.trace` names, if it names one.
std::vector<ScriptedFault> read_fault_trace(const Settings& failures, const Estate& estate);

}  // namespace lightcone
