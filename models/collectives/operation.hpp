#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "fabric/ids.hpp"

namespace lightcone {

enum class Collective : std::uint8_t { all_reduce, all_gather, reduce_scatter, all_to_all };

enum class Algorithm : std::uint8_t { automatic, ring, direct };
inline constexpr std::array<std::string_view, 3> algorithm_names{"auto", "ring", "direct"};

/// The ranks of one communicator, in ascending order.
using Group = std::vector<GpuId>;

/// Uneven sizes of an all-to-all. What a rank gets from each other is its load times the even share.
struct Skew {
  std::vector<double> loads;  // by rank, with a mean of 1; none if all are even
  bool reversed = false;      // a rank then sends by its load, as an expert returns its tokens

  friend bool operator==(const Skew&, const Skew&) = default;
};

/// The bytes that each of `ranks` must send, for each byte of the buffer. It turns nccl-tests' algorithm bandwidth
/// into its bus bandwidth.
constexpr double bus_factor(Collective collective, std::uint32_t ranks) {
  return (collective == Collective::all_reduce ? 2.0 : 1.0) * (ranks - 1) / ranks;
}

}  // namespace lightcone
