#include "campaign/estimate/step_times.hpp"

#include <algorithm>

namespace lightcone {

StepTimes::StepTimes(std::shared_ptr<const StepGraph> graph)
    : graph_(std::move(graph)),
      times_(graph_->vertices.size()),
      extras_(graph_->operations),
      slowness_(graph_->after_compute.size(), 1),
      stale_(times_.size()) {
  for (std::uint32_t vertex = 0; vertex < times_.size(); ++vertex) stale_.insert(vertex);
}

void StepTimes::set_extra(ChannelId channel, std::uint32_t operation, Seconds extra) {
  if (std::exchange(extras_[graph_->first_operations[channel] + operation], extra.count()) == extra.count()) return;
  for (const std::uint32_t vertex : graph_->of_channel[channel.index]) stale_.insert(vertex);
}

void StepTimes::set_speed(ActorId actor, double speed) {
  if (std::exchange(slowness_[actor], 1 / speed) == 1 / speed) return;
  for (const std::uint32_t vertex : graph_->after_compute[actor.index]) stale_.insert(vertex);
}

Seconds StepTimes::end_of(std::uint32_t site) {
  const StepGraph& graph = *graph_;
  stale_.drain([&](std::uint32_t vertex) {
    double time = 0;
    for (const StepGraph::Edge& edge : graph.edges[vertex]) {
      time = std::max(time, times_[edge.source] + (edge.compute * slowness_[edge.actor]) + edge.fixed);
    }
    time += std::max(0.0, graph.vertices[vertex].duration + extras_[graph.vertices[vertex].operation]);
    if (std::exchange(times_[vertex], time) == time) return;
    for (const std::uint32_t successor : graph.successors[vertex]) stale_.insert(successor);
  });
  return Seconds{times_[graph.site_ends[site]]};
}

}  // namespace lightcone
