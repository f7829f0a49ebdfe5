#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "fabric/ids.hpp"

namespace lightcone {

/// The root of a broadcast or a reduce is the first rank.
enum class Collective : std::uint8_t { all_reduce, all_gather, reduce_scatter, all_to_all, broadcast, reduce };
inline constexpr std::array<std::string_view, 6> collective_names{"all-reduce", "all-gather", "reduce-scatter",
                                                                  "all-to-all", "broadcast",  "reduce"};

enum class Algorithm : std::uint8_t {
  automatic,
  ring,
  tree,
  halving_doubling,
  direct,
  hierarchical,
  parameter_server,
  in_network,
  nvls_tree,
  pat,
};
inline constexpr std::array<std::string_view, 10> algorithm_names{
    "auto",       "ring",      "tree", "halving-doubling", "direct", "hierarchical", "parameter-server",
    "in-network", "nvls-tree", "pat"};

enum class Protocol : std::uint8_t { simple, ll128, ll };
inline constexpr std::array<std::string_view, 3> protocol_names{"simple", "ll128", "ll"};

constexpr std::string_view name_of(Collective one) { return collective_names.at(static_cast<std::size_t>(one)); }
constexpr std::string_view name_of(Algorithm one) { return algorithm_names.at(static_cast<std::size_t>(one)); }
constexpr std::string_view name_of(Protocol one) { return protocol_names.at(static_cast<std::size_t>(one)); }

/// How one collective runs.
struct Choice {
  Algorithm algorithm;
  Protocol protocol;
};

/// The ranks of one communicator, in ascending order.
using Group = std::vector<GpuId>;

/// Uneven sizes of an all-to-all. What a rank gets from each other is its load times the even share.
struct Skew {
  std::vector<double> loads;  // by rank, with a mean of 1; none if all are even
  bool reversed = false;      // a rank then sends by its load, as an expert returns its tokens

  friend bool operator==(const Skew&, const Skew&) = default;
};

constexpr bool has_root(Collective collective) {
  return collective == Collective::broadcast || collective == Collective::reduce;
}

/// An all-reduce is a reduce-scatter and then an all-gather.
constexpr double laps_of(Collective collective) { return collective == Collective::all_reduce ? 2 : 1; }

/// The bytes that each of `ranks` must send, for each byte of the buffer. It turns nccl-tests' algorithm bandwidth
/// into its bus bandwidth.
constexpr double bus_factor(Collective collective, std::uint32_t ranks) {
  return has_root(collective) ? 1 : laps_of(collective) * (ranks - 1) / ranks;
}

}  // namespace lightcone
