// Lets a search for a layout be made once, and not again by every job of a study.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "scenario/change.hpp"

namespace lightcone {

/// Holds the answers of searches beyond one process. A search is named by a digest of all that its answer depends on.
/// Either function may be missing. All ranks call them together, and must get the same answer.
struct LayoutMemory {
  std::function<std::optional<std::vector<Change>>(const std::string& search)> recall;
  std::function<void(const std::string& search, const std::vector<Change>& layout)> keep;
};

}  // namespace lightcone
