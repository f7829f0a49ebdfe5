#pragma once

#include "workload/job_spec.hpp"

namespace lightcone {

/// From a catalogue name, a table, or a Hugging Face config.json or its folder.
Transformer read_model(const Settings& job);

/// Reads the keys of [job] that go with a trace, and its files.
TracedSpec read_traced(const Settings& job);

/// Gives the files that a [job] names their full paths and digests.
void watch_job_files(const Settings& job);

/// A note for a Chakra trace that may lack its last ranks, since it leaves GPUs idle and nothing confirms its size.
std::optional<std::string> doubt_about_ranks(const JobSpec& job, const Cluster& cluster);

}  // namespace lightcone
