#pragma once

#include "study/design.hpp"

namespace lightcone {

/// The place among the design's groups of what --site names. Where the sites differ it is needed, and otherwise
/// refused.
std::uint32_t choose_group(const Design& design, std::optional<std::uint32_t> site);

/// The first `gpus`, with the first `gpus_per_node` of each node. The default of each is all.
Group choose_gpus(const Fabric& fabric, std::optional<std::uint32_t> gpus, std::optional<std::uint32_t> gpus_per_node);

}  // namespace lightcone
