#pragma once

#include <cstdint>
#include <vector>

#include "fabric/ids.hpp"

namespace lightcone {

enum class Collective : std::uint8_t { all_reduce, all_gather, reduce_scatter, all_to_all };

/// The ranks of one communicator, in ascending order.
using Group = std::vector<GpuId>;

/// The bytes that each of `ranks` must send, for each byte of the buffer. It turns nccl-tests' algorithm bandwidth
/// into its bus bandwidth.
constexpr double bus_factor(Collective collective, std::uint32_t ranks) {
  return (collective == Collective::all_reduce ? 2.0 : 1.0) * (ranks - 1) / ranks;
}

}  // namespace lightcone
