#include "campaign/estimate/step_graph.hpp"

#include <algorithm>
#include <map>

#include "campaign/estimate/link_index.hpp"

namespace lightcone {
namespace {

using Edge = StepGraph::Edge;
using Pairs = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

/// Walks all scripts in an order that their dependencies allow, adding vertices as it goes.
class Replay {
 public:
  Replay(const Program& program, const Fabric& fabric, const Outcome& healthy, StepGraph& graph)
      : program_(program), healthy_(healthy), graph_(graph), ends_(program.channels().size()) {
    for (const Channel& channel : program.channels()) {
      const auto patterns = std::span(program.patterns()).subspan(channel.patterns.first.index, channel.patterns.count);
      inert_.push_back(channel.is_private() && std::ranges::all_of(patterns, [&](const Pattern& pattern) {
                         return is_inert(pattern, fabric);
                       }));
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
    for (const std::vector<std::uint32_t>& ends : ends_) graph.of_channel.push_back(ends);
  }

 private:
  struct Slot {
    std::uint32_t posted = 0;
    std::uint32_t awaited = 0;
  };

  struct Walker {
    Edge edge;  // from its last wait to where it is
    std::vector<Slot> slots;
    std::uint32_t next = 0;
    bool has_posted = false;
  };

  std::uint32_t add(const StepGraph::Vertex& vertex, std::span<const Edge> edges) {
    graph_.vertices.push_back(vertex);
    graph_.edges.push_back(edges);
    return size32(graph_.vertices) - 1;
  }

  float duration_of(ChannelId channel, std::uint32_t number) const {
    const Use& use = healthy_.uses[channel][number];
    return static_cast<float>(Seconds(use.end - use.start).count());
  }

  void walk(ActorId id) {
    Walker& walker = walkers_[id];
    const Script& script = program_.script_of(id);
    for (; walker.next < script.size(); ++walker.next, walker.has_posted = false) {
      const Instruction& instruction = script[walker.next];
      if (instruction.kind == Instruction::Kind::compute) {
        walker.edge.compute += static_cast<float>(program_.compute_time(id, walker.next).count());
        continue;
      }
      const ChannelId channel = program_.actors()[id].channels[instruction.slot];
      Slot& slot = walker.slots[instruction.slot];
      if (inert_[channel.index] && instruction.kind == Instruction::Kind::call) {
        walker.edge.fixed += duration_of(channel, slot.posted++);
        continue;
      }
      if (instruction.posts() && !std::exchange(walker.has_posted, true)) {
        post(channel, slot.posted++, instruction.operation, walker.edge);
      }
      if (!instruction.waits()) continue;
      if (slot.awaited == ends_[channel].size()) return;
      walker.edge = {add({}, std::array{walker.edge, Edge{ends_[channel][slot.awaited++], id}}), id};
    }
  }

  void post(ChannelId id, std::uint32_t use, std::uint32_t operation, const Edge& edge) {
    const Channel& channel = program_.channels()[id];
    const auto waiting = posts_.try_emplace({id, use}).first;
    std::vector<Edge>& edges = waiting->second;
    edges.push_back(edge);
    if (edges.size() < channel.posters.size()) return;
    if (use > 0) edges.push_back({ends_[id].back(), edge.actor});
    ends_[id].push_back(add({graph_.first_operations[id] + operation, duration_of(id, use)}, edges));
    posts_.erase(waiting);
    for (const Channel::Seat& seat : channel.waiters) ready_.push_back(seat.actor);
  }

  const Program& program_;
  const Outcome& healthy_;
  StepGraph& graph_;
  std::vector<bool> inert_;
  IdVector<ActorId, Walker> walkers_;
  IdVector<ChannelId, std::vector<std::uint32_t>> ends_;  // the vertex of each use so far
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
