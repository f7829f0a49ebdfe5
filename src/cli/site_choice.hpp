#pragma once

#include "study/design.hpp"

namespace lightcone {

/// The place among the design's groups of what --site names. Where the sites differ it is needed, and otherwise
/// refused.
std::uint32_t choose_group(const Design& design, std::optional<std::uint32_t> site);

}  // namespace lightcone
