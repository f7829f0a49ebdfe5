// Turns the healthy step into a graph of dependencies, on which the step's length can be worked out again without
// simulating the network. A channel's posters are the actors that must be ready before an operation can run on it, and
// a use is one such run.

#pragma once

#include <optional>

#include "program/outcome.hpp"
#include "step/estimate/vertex_list.hpp"

namespace lightcone {

using PipelineId = Id<struct PipelineTag>;

/// The dependencies of a step, with the time that each operation took in the healthy step. It never changes.
///
/// - A **pipeline** is a set of actors that send to one another, which is usually the stages of one model copy.
/// - A **collective** here is one use of a channel that has several posters, such as a data-parallel all-reduce. The
///   end of a site shard's step counts as one too. Pipelines depend on each other only through collectives. A
///   tensor-parallel all-reduce has one poster, so it is an operation inside its pipeline.
/// - A site shard's **representatives** are a few pipelines, of which at least one arrives at each of its collectives.
///   They stand for all the pipelines that are not evaluated themselves.
struct StepGraph {
  using Vertex = StepVertex;
  static constexpr std::uint32_t no_operation = Vertex::no_operation;

  struct PipelineGraph {
    std::uint32_t site_shard;
    VertexList vertices;
  };

  /// One collective, as it ran in the healthy step. Collective 0 stands for the start of the step.
  struct CollectiveRun {
    /// This is the collective before it on its channel, which must end first.
    std::uint32_t previous = 0;
    std::uint32_t operation = no_operation;
    float duration = 0;
    SampleRange sample_range;
  };

  /// The part of the graph that belongs to one site shard.
  struct ShardGraph {
    /// Each collective comes after those that it depends on. The last is the end of the step.
    std::vector<std::uint32_t> collectives;
    std::vector<PipelineId> representatives;
    std::vector<ChannelId> channels;
  };

  /// The program's actors must be in the order of their site shards, with equally many in each.
  StepGraph(const Program& program, const Fabric& fabric, const Outcome& healthy);

  IdVector<PipelineId, PipelineGraph> pipelines;
  IdVector<ActorId, PipelineId> pipeline_of;
  std::vector<CollectiveRun> collectives{1};
  std::vector<ShardGraph> site_shards;
  /// The graph numbers the operations of all channels together, from 1. This holds each channel's first number.
  IdVector<ChannelId, std::uint32_t> first_operations;
  std::vector<const Schedule*> operations{nullptr};
  /// A pattern's counterpart is the pattern that has the same place in the same script in a representative. Only the
  /// patterns of channels with one poster can have one.
  IdVector<PatternId, std::optional<PatternId>> counterparts;
};

/// Returns true if the channel's uses are the graph's collectives, and false if they lie inside one pipeline.
inline bool has_several_posters(const Channel& channel) { return channel.posters.size() > 1; }

}  // namespace lightcone
