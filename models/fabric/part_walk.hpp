#pragma once

#include <cstdint>
#include <functional>

#include "fabric/part.hpp"

namespace lightcone {

/// Calls `visit` with the index, the region and the `stable_key` of each part of a kind, in order. That is several
/// times quicker than asking for each part.
void for_each_part(const Fabric& fabric, PartKind kind,
                   const std::function<void(std::uint32_t, RegionId, std::uint64_t)>& visit);

}  // namespace lightcone
