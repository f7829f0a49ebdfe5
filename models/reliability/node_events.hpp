// This file knows the layouts in which Slurm's `sacctmgr show event` lists the events of nodes.

#pragma once

#include <string>

#include "lightcone/text.hpp"

namespace lightcone {

/// Returns true if a text has a heading of sacctmgr's events.
bool has_node_events(std::string_view text);

/// Returns sacctmgr's events as a table that `Table` can read, with each row on its old line. Returns any other text as
/// it is.
std::string node_events_as_table(const Source& source);

}  // namespace lightcone
