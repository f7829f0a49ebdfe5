#pragma once

#include <optional>

#include "network/program.hpp"
#include "network/span_sum.hpp"

namespace lightcone {

/// Adds the load of meshes whose transfers all spread evenly over their healthy shortest paths, without visiting each
/// pair. Returns the longest latency without the software's, or nothing if a transfer has no path.
std::optional<Seconds> spread_meshes(std::span<const Mesh> meshes, const Router& router, SpanSum& sum);

}  // namespace lightcone
