#pragma once

#include <functional>
#include <optional>

#include "lightcone/engine.hpp"
#include "study/study_folder.hpp"

namespace lightcone {

struct StudyResult {
  Summary summary;
  EngineCounts healthy_step_counts;
};

/// Runs the replicas that the folder lacks, and merges all into results.h5. All ranks share the healthy step. Groups of
/// `ranks_per_replica` then take replicas in turn, and a group of one rank gives a replica to each of its threads.
/// Collective; the root gets the result.
std::optional<StudyResult> run_study(const Team& world, const Design& design, const StudyFolder& folder,
                                     int ranks_per_replica, const std::function<Provenance()>& provenance);

}  // namespace lightcone
