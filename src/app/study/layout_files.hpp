// Keeps the layouts that a study's searches have chosen in its folder.

#pragma once

#include <filesystem>

#include "design/layout/layout_memory.hpp"
#include "lightcone/team.hpp"

namespace lightcone {

/// Returns a memory that only reads the layouts in a study's folder. One that is damaged counts as missing.
LayoutMemory layouts_in(const std::filesystem::path& folder, const Team& team);

/// Returns a memory that also stores each new layout at once, so that a kill loses one search at most. It leaves a
/// folder that has work already to `StudyFolder::open`, since that work may prove to be another study's.
LayoutMemory layouts_for_run(const std::filesystem::path& folder, const Team& team);

/// Stores the answer of a search, unless the folder has it.
void store_layout(const std::filesystem::path& folder, const std::string& search, const std::vector<Change>& layout);

}  // namespace lightcone
