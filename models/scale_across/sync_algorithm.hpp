#pragma once

#include "scale_across/long_haul_flows.hpp"
#include "scale_across/sync_method.hpp"

namespace lightcone {

/// Gives some workers the sum of their payloads. `sites` has each one's site; the first is the root, or the server.
Haul all_reduce(LongHaulFlows& flows, SyncMethod::Algorithm algorithm, std::span<const std::uint32_t> sites,
                Bytes size);

/// Each sends to the next.
Haul ring_step(LongHaulFlows& flows, std::span<const std::uint32_t> sites, Bytes size);

}  // namespace lightcone
