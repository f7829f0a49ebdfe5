#pragma once

#include <optional>

#include "network/program.hpp"
#include "network/span_sum.hpp"

namespace lightcone {

/// Adds the load of a mesh whose transfers all spread evenly over their healthy shortest paths, without visiting each
/// pair. Returns the longest latency without the software's, or nothing if a transfer has no path.
std::optional<Seconds> spread_mesh(const Mesh& mesh, const Router& router, SpanSum& sum);

}  // namespace lightcone
