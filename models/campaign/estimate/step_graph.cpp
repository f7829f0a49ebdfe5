#include "campaign/estimate/step_graph.hpp"

#include <algorithm>
#include <map>

#include "campaign/estimate/link_index.hpp"

namespace lightcone {
namespace {

using Edge = StepGraph::Edge;
using Pairs = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

/// Walks all scripts in an order that their dependencies allow, adding vertices as it goes.
///
/// An operation that no fault can slow, and that is not queued behind one that can, gets no vertex. It adds the time
/// for which it held its actor up in the healthy step.
class Replay {
 public:
  Replay(const Program& program, const Fabric& fabric, const Outcome& healthy, StepGraph& graph)
      : program_(program), healthy_(healthy), graph_(graph), histories_(program.channels().size()) {
    for (const Channel& channel : program.channels()) {
      for (const Schedule& schedule : channel.operations) {
        inert_.push_back(channel.is_private() && std::ranges::all_of(schedule, [&](const Phase& phase) {
                           return is_inert(program.patterns()[phase.pattern], fabric);
                         }));
      }
    }
    for (const ActorId id : program.actors().ids()) {
      walkers_.push_back({{0, id}, std::vector<Slot>(program.actors()[id].channels.size())});
    }
    add({}, {});
    for (const ActorId first : program.actors().ids()) {
      for (ready_ = {first}; !ready_.empty();) {
        const ActorId id = ready_.back();
        ready_.pop_back();
        walk(id);
      }
    }
    std::vector<std::vector<Edge>> last_edges(fabric.cluster().sites);
    for (const Walker& walker : walkers_) {
      last_edges[fabric.cluster().site_of(program.actors()[walker.edge.actor].gpus.first)].push_back(walker.edge);
    }
    for (const std::vector<Edge>& edges : last_edges) graph.site_ends.push_back(add({}, edges));
    for (const History& history : histories_) {
      std::vector<std::uint32_t> vertices;
      for (const End& end : history.ends) vertices.push_back(end.vertex);
      graph.of_channel.push_back(vertices);
    }
  }

 private:
  struct Slot {
    std::uint32_t posted = 0;
    std::uint32_t awaited = 0;
    std::uint32_t next_end = 0;  // the first of the channel's that it has not waited for
  };

  struct End {
    std::uint32_t use;
    std::uint32_t vertex;
  };

  struct History {
    std::uint32_t uses = 0;  // that all have posted
    std::vector<End> ends;   // of those that have a vertex
  };

  struct Walker {
    Edge edge;  // from its last wait to where it is
    std::vector<Slot> slots;
    StepTime clock{};  // in the healthy step
    std::uint32_t next = 0;
    bool has_posted = false;
  };

  std::uint32_t add(const StepGraph::Vertex& vertex, std::span<const Edge> edges) {
    graph_.vertices.push_back(vertex);
    graph_.edges.push_back(edges);
    return size32(graph_.vertices) - 1;
  }

  static float seconds_between(StepTime from, StepTime to) {
    return static_cast<float>(Seconds(std::max(from, to) - from).count());
  }

  void walk(ActorId id) {
    Walker& walker = walkers_[id];
    const Script& script = program_.script_of(id);
    for (; walker.next < script.size(); ++walker.next, walker.has_posted = false) {
      const Instruction& instruction = script[walker.next];
      if (instruction.kind == Instruction::Kind::compute) {
        const Seconds time = program_.compute_time(id, walker.next);
        walker.edge.compute += static_cast<float>(time.count());
        walker.clock = after(walker.clock, time);
        continue;
      }
      const ChannelId channel = program_.actors()[id].channels[instruction.slot];
      Slot& slot = walker.slots[instruction.slot];
      if (instruction.posts() && !std::exchange(walker.has_posted, true)) post(walker, slot, channel);
      if (instruction.waits() && !wait(walker, slot, channel)) return;
    }
  }

  void post(const Walker& walker, Slot& slot, ChannelId id) {
    const Channel& channel = program_.channels()[id];
    History& history = histories_[id];
    const Use& use = healthy_.uses[id][slot.posted++];
    const std::uint32_t operation = graph_.first_operations[id] + use.operation;
    if (inert_[operation] && slot.next_end == history.ends.size()) {
      ++history.uses;
      return;
    }
    const auto waiting = posts_.try_emplace({id, use.number}).first;
    std::vector<Edge>& edges = waiting->second;
    edges.push_back(walker.edge);
    if (edges.size() < channel.posters.size()) return;
    const bool follows_inert = use.number > (history.ends.empty() ? 0 : history.ends.back().use + 1);
    if (follows_inert) edges.back().fixed += seconds_between(walker.clock, use.start);
    if (!history.ends.empty()) edges.push_back({history.ends.back().vertex, walker.edge.actor});
    history.ends.push_back({history.uses++, add({operation, seconds_between(use.start, use.end)}, edges)});
    posts_.erase(waiting);
    for (const Channel::Seat& seat : channel.waiters) ready_.push_back(seat.actor);
  }

  /// False if not all have posted yet.
  bool wait(Walker& walker, Slot& slot, ChannelId id) {
    const History& history = histories_[id];
    if (slot.awaited == history.uses) return false;
    const Use& use = healthy_.uses[id][slot.awaited++];
    if (slot.next_end < history.ends.size() && history.ends[slot.next_end].use == use.number) {
      const ActorId actor = walker.edge.actor;
      walker.edge = {add({}, std::array{walker.edge, Edge{history.ends[slot.next_end++].vertex, actor}}), actor};
    } else {
      walker.edge.fixed += seconds_between(walker.clock, use.end);
    }
    walker.clock = std::max(walker.clock, use.end);
    return true;
  }

  const Program& program_;
  const Outcome& healthy_;
  StepGraph& graph_;
  std::vector<bool> inert_{false};  // by the graph's numbers of operations
  IdVector<ActorId, Walker> walkers_;
  IdVector<ChannelId, History> histories_;
  std::map<std::pair<ChannelId, std::uint32_t>, std::vector<Edge>> posts_;
  std::vector<ActorId> ready_;
};

}  // namespace

StepGraph::StepGraph(const Program& program, const Fabric& fabric, const Outcome& healthy) {
  for (const Channel& channel : program.channels()) {
    first_operations.push_back(operations);
    operations += size32(channel.operations);
  }
  const Replay replay(program, fabric, healthy, *this);
  Pairs from_source;
  Pairs from_actor;
  for (std::uint32_t vertex = 0; vertex < vertices.size(); ++vertex) {
    for (const Edge& edge : edges[vertex]) {
      from_source.emplace_back(edge.source, vertex);
      if (edge.compute > 0) from_actor.emplace_back(edge.actor.index, vertex);
    }
  }
  successors = Lists(vertices.size(), from_source);
  after_compute = Lists(program.actors().size(), from_actor);
}

}  // namespace lightcone
