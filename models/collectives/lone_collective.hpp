#pragma once

#include "collectives/operation.hpp"
#include "network/program.hpp"

namespace lightcone {

/// A direct collective has a transfer for each pair of ranks.
inline constexpr std::uint32_t most_direct_ranks = 4096;

/// A program in which a group runs one collective, and nothing else happens.
Program lone_collective(const Fabric& fabric, const Group& group, Collective collective, Bytes size, bool fold = true,
                        Algorithm algorithm = Algorithm::ring);

}  // namespace lightcone
