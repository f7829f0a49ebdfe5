// Rebuilds a study's plan from the files in its folder.

#pragma once

#include <filesystem>

#include "study/plan.hpp"

/// What `merge` and `replay` learn from a folder alone. Of the runs into it, both go by the one that asked for the
/// most replicas.
namespace lightcone {

/// Returns the plan to merge a folder by. It needs neither the imported files nor the version of the models that ran
/// the study. Refuses a folder with a damaged part.
Plan plan_to_merge(const std::filesystem::path& folder);

/// Returns the plan to simulate a folder's replicas again. Refuses a study of another version of the models.
/// All ranks must call this together.
Plan plan_to_replay(const std::filesystem::path& folder, const Team& team);

}  // namespace lightcone
