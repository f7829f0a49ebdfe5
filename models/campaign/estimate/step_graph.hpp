#pragma once

#include <vector>

#include "lightcone/lists.hpp"
#include "network/outcome.hpp"

namespace lightcone {

/// The dependencies of a step. A vertex is the end of an operation, of an actor's wait, or of a site's step, and
///
///     time = max over its edges of (time of the source + compute × the actor's slowness + fixed) + own duration.
///
/// Vertex 0 is the start, and every edge leads to a higher number. Pipelines are numbered one after another.
struct StepGraph {
  static constexpr std::uint32_t no_operation = 0;

  struct Edge {
    std::uint32_t source = 0;
    ActorId actor;
    float compute = 0;  // seconds
    float fixed = 0;    // seconds of operations that nothing changes
  };

  struct Vertex {
    std::uint32_t operation = no_operation;
    float duration = 0;  // seconds, in the healthy step
  };

  StepGraph(const Program& program, const Fabric& fabric, const Outcome& healthy);

  std::vector<Vertex> vertices;
  Lists<Edge> edges;  // into each vertex
  Lists<std::uint32_t> successors;
  Lists<std::uint32_t> after_compute;  // the vertices that each actor's compute leads to
  Lists<std::uint32_t> of_channel;
  IdVector<ChannelId, std::uint32_t> first_operations;  // the operations of all channels are numbered from 1
  std::uint32_t operations = 1;
  std::vector<std::uint32_t> site_ends;
};

}  // namespace lightcone
