#pragma once

#include <algorithm>

#include "lightcone/lists.hpp"

namespace lightcone {

/// The data-parallel replicas of one worker, as elastic recovery drops them. Nodes are numbered within the worker.
/// There are none if a measured job does not say how it divides.
struct Replicas {
  Replicas() = default;

  /// From pairs of replica and node.
  Replicas(std::uint32_t count, std::uint32_t job_nodes, std::vector<std::pair<std::uint32_t, std::uint32_t>> pairs) {
    std::ranges::sort(pairs);
    pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    nodes = Lists(count, pairs);
    for (auto& [replica, node] : pairs) std::swap(replica, node);
    on_node = Lists(job_nodes, pairs);
  }

  std::uint32_t count() const { return nodes.size(); }

  Lists<std::uint32_t> nodes;    // of each replica
  Lists<std::uint32_t> on_node;  // the replicas
};

}  // namespace lightcone
