#pragma once

#include "workload/job.hpp"

namespace lightcone {

/// From a catalogue name, a table, or a Hugging Face config.json or its folder.
Transformer read_model(const Settings& job);

/// Reads the keys of [job] that go with a trace, and its files.
TracedSpec read_traced(const Settings& job);

}  // namespace lightcone
