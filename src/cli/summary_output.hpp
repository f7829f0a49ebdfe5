#pragma once

#include <filesystem>

#include "cli/json_output.hpp"
#include "study/study_folder.hpp"
#include "study/summary.hpp"

namespace lightcone {

/// The keys in which a point differs from the scenario as written, with their values.
Json settings_of(const PointName& name, const StudyHeader& study);

Json to_json(const Summary& summary);
std::string to_text(const Plan& plan, const Summary& summary, const std::filesystem::path& folder);

/// What makes a figure less sure than it looks.
std::vector<std::string> warnings_about(const Plan& plan, const Summary& summary);

/// How `run` and `merge` end: joins the folder's parts, and prints what they show. For the root alone.
void merge_and_print(const Plan& plan, const StudyFolder& folder, const Invocation& invocation,
                     const EngineCounts& counts = {});

}  // namespace lightcone
