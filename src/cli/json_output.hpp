#pragma once

#include <nlohmann/json.hpp>

#include "cli/invocation.hpp"
#include "lightcone/engine.hpp"
#include "results/results_file.hpp"

namespace lightcone {

using Json = nlohmann::ordered_json;

/// Prints a command's answer, with all that may differ between two runs under "provenance".
void print_json(const Invocation& invocation, Json answer, const EngineCounts& counts);

/// The same for an HDF5 file.
Provenance provenance_of(const Invocation& invocation);

}  // namespace lightcone
