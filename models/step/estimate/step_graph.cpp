// Builds the step's graph from the actors' scripts and the recorded times of the healthy step.

#include "step/estimate/step_graph.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>

#include "program/interpreter.hpp"
#include "step/estimate/transfer_groups.hpp"

namespace lightcone {
namespace {

using Vertex = StepGraph::Vertex;

float seconds_between(StepTime from, StepTime to) {
  return static_cast<float>(Seconds(std::max(from, to) - from).count());
}

/// Follows all scripts in an order that their dependencies allow, and adds the vertices and collectives to the graph.
///
/// An operation that no fault can slow, and that is not queued behind one that can, gets no vertex. The time for which
/// it held its actor up in the healthy step goes into the `fixed` time of the actor's next vertex.
class GraphBuilder {
 public:
  GraphBuilder(const Program& program, const Fabric& fabric, const Outcome& healthy, StepGraph& graph)
      : program_(program), healthy_(healthy), graph_(graph) {
    for (const Channel& channel : program.channels()) add_channel(channel, fabric);
    for (const ActorId id : program.actors().ids()) {
      actors_.push_back({{.actor = id}, std::vector<Slot>(program.actors()[id].channels.size())});
    }
    for (const ActorId first : program.actors().ids()) {
      for (ready_ = {first}; !ready_.empty();) {
        const ActorId id = ready_.back();
        ready_.pop_back();
        follow_script(id);
      }
    }
    for (StepGraph::ShardGraph& site_shard : graph.site_shards) {
      site_shard.collectives.push_back(size32(graph.collectives));
      graph.collectives.emplace_back();
    }
    for (const ActorState& state : actors_)
      add_vertex(state.pending, Vertex::Kind::arrives, site_shard_of(state).collectives.back());
  }

 private:
  struct Slot : SlotCursor {
    /// This is the index of the first of the channel's `ends` that the actor has not waited for.
    std::uint32_t next_end = 0;
  };

  /// Where in the graph one use of a channel ends.
  struct UseEnd {
    std::uint32_t use;
    /// This is the number of a collective if the channel has several posters, and otherwise that of a vertex.
    std::uint32_t place;
  };

  struct ChannelHistory {
    std::uint32_t first_collective;
    /// Each sample stands for this much of the channel's busy time.
    double sample_seconds;
    /// The uses so far have taken this long.
    double busy_seconds = 0;
    /// All posters have posted this many uses.
    std::uint32_t uses = 0;
    /// These are the ends of those uses that are in the graph.
    std::vector<UseEnd> ends;
  };

  struct ActorState {
    /// This collects the actor's time since the last wait that has a vertex. Its next vertices start as copies of it.
    Vertex pending;
    std::vector<Slot> slots;
    /// The actor got this far at this time of the healthy step.
    StepTime clock{};
    ScriptCursor cursor;
  };

  void add_channel(const Channel& channel, const Fabric& fabric) {
    double busy = 0;
    for (const Use& use : healthy_.uses[histories_.next_id()]) busy += seconds_between(use.start, use.end);
    histories_.push_back({size32(graph_.collectives), busy / samples});
    if (has_several_posters(channel)) graph_.collectives.resize(graph_.collectives.size() + channel.uses);
    arrivals_.resize(graph_.collectives.size());
    for (const Schedule& schedule : channel.operations) {
      node_local_.push_back(channel.is_private() && std::ranges::all_of(schedule, [&](const Phase& phase) {
                              return is_node_local(program_.patterns()[phase.pattern], fabric);
                            }));
    }
  }

  /// Adds a use to the channel's busy time, and returns the samples that stand for it.
  static SampleRange record_use(ChannelHistory& history, const Use& use) {
    if (history.sample_seconds == 0) return {};
    const double from = history.busy_seconds / history.sample_seconds;
    history.busy_seconds += seconds_between(use.start, use.end);
    return SampleRange::between(from, history.busy_seconds / history.sample_seconds);
  }

  StepGraph::ShardGraph& site_shard_of(const ActorState& state) {
    return graph_.site_shards[graph_.pipelines[graph_.pipeline_of[state.pending.actor]].site_shard];
  }

  std::uint32_t add_vertex(Vertex vertex, Vertex::Kind kind, std::uint32_t other) {
    VertexList& vertices = graph_.pipelines[graph_.pipeline_of[vertex.actor]].vertices;
    vertex.kind = kind;
    vertex.other = other;
    vertices.push_back(vertex);
    return size32(vertices) - 1;
  }

  void follow_script(ActorId id) {
    ActorState& state = actors_[id];
    const std::vector<ChannelId>& channels = program_.actors()[id].channels;
    const auto on_compute = [&](const Instruction&) {
      const Seconds time = program_.compute_time(id, state.cursor.next);
      state.pending.compute += static_cast<float>(time.count());
      state.clock = after(state.clock, time);
      return true;
    };
    const auto on_post = [&](const Instruction& instruction, std::uint32_t use) {
      post(state, state.slots[instruction.slot], channels[instruction.slot], use);
    };
    const auto on_wait = [&](const Instruction& instruction, std::uint32_t use) {
      return wait(state, state.slots[instruction.slot], channels[instruction.slot], use);
    };
    run_script(program_.script_of(id), state.cursor, state.slots, on_compute, on_post, on_wait);
  }

  void post(const ActorState& state, const Slot& slot, ChannelId id, std::uint32_t number) {
    const Channel& channel = program_.channels()[id];
    ChannelHistory& history = histories_[id];
    const Use& use = healthy_.uses[id][number];
    const std::uint32_t operation = graph_.first_operations[id] + use.operation;
    if (node_local_[operation] && slot.next_end == history.ends.size()) {
      ++history.uses;
      record_use(history, use);
      return;
    }
    const std::uint32_t previous = history.ends.empty() ? 0 : history.ends.back().place;
    std::uint32_t place = history.first_collective + use.number;
    if (has_several_posters(channel)) {
      add_vertex(state.pending, Vertex::Kind::arrives, place);
      if (++arrivals_[place] < channel.posters.size()) return;
      graph_.collectives[place] = {previous, operation, seconds_between(use.start, use.end), record_use(history, use)};
      site_shard_of(state).collectives.push_back(place);
    } else {
      Vertex vertex = state.pending;
      const bool follows_node_local = use.number > (history.ends.empty() ? 0 : history.ends.back().use + 1);
      if (follows_node_local) vertex.fixed += seconds_between(state.clock, use.start);
      vertex.operation = operation;
      vertex.sample_range = record_use(history, use);
      vertex.duration = seconds_between(use.start, use.end);
      place = add_vertex(vertex, Vertex::Kind::local, previous);
    }
    history.ends.push_back({history.uses++, place});
    for (const ActorId waiter : channel.waiters) ready_.push_back(waiter);
  }

  /// Makes the actor wait for a use. Returns false, and does nothing, if some poster has not posted that use yet.
  bool wait(ActorState& state, Slot& slot, ChannelId id, std::uint32_t number) {
    const ChannelHistory& history = histories_[id];
    if (number == history.uses) return false;
    const Use& use = healthy_.uses[id][number];
    if (slot.next_end < history.ends.size() && history.ends[slot.next_end].use == use.number) {
      const auto kind = has_several_posters(program_.channels()[id]) ? Vertex::Kind::awaits : Vertex::Kind::local;
      state.pending = {.after = add_vertex(state.pending, kind, history.ends[slot.next_end++].place),
                       .actor = state.pending.actor};
    } else {
      state.pending.fixed += seconds_between(state.clock, use.end);
    }
    state.clock = std::max(state.clock, use.end);
    return true;
  }

  const Program& program_;
  const Outcome& healthy_;
  StepGraph& graph_;
  /// This tells for each of the graph's operations whether it is private to an actor and stays inside nodes.
  std::vector<bool> node_local_{false};
  IdVector<ActorId, ActorState> actors_;
  IdVector<ChannelId, ChannelHistory> histories_;
  /// This many posters have arrived at each collective.
  std::vector<std::uint32_t> arrivals_;
  std::vector<ActorId> ready_;
};

/// Groups the actors into pipelines. A channel with one poster puts the poster and its waiters in the same one.
void find_pipelines(const Program& program, StepGraph& graph) {
  boost::disjoint_sets_with_storage<> joined(program.actors().size());
  for (const Channel& channel : program.channels()) {
    if (channel.posters.size() != 1) continue;
    for (const ActorId waiter : channel.waiters) joined.union_set(channel.posters[0].index, waiter.index);
  }
  VertexList start;
  start.push_back({});
  std::vector<std::optional<PipelineId>> pipelines(program.actors().size());
  for (const ActorId id : program.actors().ids()) {
    std::optional<PipelineId>& pipeline = pipelines[joined.find_set(id.index)];
    if (!pipeline) {
      pipeline = graph.pipelines.next_id();
      graph.pipelines.push_back({id.index / (size32(program.actors()) / size32(graph.site_shards)), start});
    }
    graph.pipeline_of.push_back(*pipeline);
  }
}

/// Makes a pipeline a representative if it arrives at a collective that has none yet. The pipelines that compute
/// longest are tried first, since they arrive closest to the last pipeline.
void choose_representatives(StepGraph& graph) {
  std::vector<std::pair<double, PipelineId>> by_compute;
  for (const PipelineId id : graph.pipelines.ids()) {
    double& compute = by_compute.emplace_back(0, id).first;
    for (const Vertex& vertex : graph.pipelines[id].vertices) compute -= vertex.compute;
  }
  std::ranges::sort(by_compute);
  std::vector<bool> represented(graph.collectives.size());
  for (const auto& [compute, id] : by_compute) {
    bool needed = false;
    for (const Vertex& vertex : graph.pipelines[id].vertices) {
      if (vertex.kind != Vertex::Kind::arrives || represented[vertex.other]) continue;
      represented[vertex.other] = needed = true;
    }
    if (needed) graph.site_shards[graph.pipelines[id].site_shard].representatives.push_back(id);
    graph.pipelines[id].vertices.shrink_to_fit();
  }
}

/// Matches each actor with one of a representative that has the same script, and pairs the patterns that they post.
void find_counterparts(const Program& program, StepGraph& graph) {
  const auto site_shard_of = [&](ActorId id) { return graph.pipelines[graph.pipeline_of[id]].site_shard; };
  std::map<std::pair<std::uint32_t, ScriptId>, ActorId> representative_actors;
  for (const ActorId id : program.actors().ids()) {
    if (std::ranges::count(graph.site_shards[site_shard_of(id)].representatives, graph.pipeline_of[id]) > 0)
      representative_actors.try_emplace({site_shard_of(id), program.actors()[id].script}, id);
  }
  graph.counterparts.resize(program.patterns().size());
  for (const ActorId id : program.actors().ids()) {
    const Actor& actor = program.actors()[id];
    const auto found = representative_actors.find({site_shard_of(id), actor.script});
    if (found == representative_actors.end()) continue;
    for (std::size_t slot = 0; slot < actor.channels.size(); ++slot) {
      const Channel& own = program.channels()[actor.channels[slot]];
      const Channel& counterpart = program.channels()[program.actors()[found->second].channels[slot]];
      if (own.posters.size() != 1 || own.posters[0] != id || own.patterns.count != counterpart.patterns.count) continue;
      for (const PatternId pattern : own.patterns)
        graph.counterparts[pattern] = counterpart.patterns[pattern - own.patterns.first];
    }
  }
}

}  // namespace

StepGraph::StepGraph(const Program& program, const Fabric& fabric, const Outcome& healthy)
    : site_shards(fabric.cluster().workers()) {
  for (const Channel& channel : program.channels()) {
    first_operations.push_back(size32(operations));
    for (const Schedule& schedule : channel.operations) operations.push_back(&schedule);
  }
  find_pipelines(program, *this);
  const GraphBuilder builder(program, fabric, healthy, *this);
  choose_representatives(*this);
  find_counterparts(program, *this);
  for (const ChannelId id : program.channels().ids()) {
    const std::vector<ActorId>& posters = program.channels()[id].posters;
    if (!posters.empty()) site_shards[pipelines[pipeline_of[posters[0]]].site_shard].channels.push_back(id);
  }
}

}  // namespace lightcone
