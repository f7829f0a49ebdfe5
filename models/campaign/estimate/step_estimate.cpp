#include "campaign/estimate/step_estimate.hpp"

#include <cmath>

namespace lightcone {
namespace {

Lists<ActorId> actors_by_node(const Program& program, const Cluster& cluster) {
  std::vector<std::pair<std::uint32_t, ActorId>> pairs;
  for (const ActorId id : program.actors().ids()) {
    for (const GpuId gpu : program.actors()[id].gpus) {
      const std::pair pair(cluster.node_of(gpu).index, id);
      if (pairs.empty() || pairs.back() != pair) pairs.push_back(pair);
    }
  }
  return {cluster.nodes(), pairs};
}

}  // namespace

StepEstimate::StepEstimate(const Team& team, const Fabric& fabric, const Job& job, const Outcome& healthy)
    : program_(&job.step),
      reach_{IndexSet(fabric.links()), IndexSet(job.step.patterns().size()), {}},
      costs_(job.step.patterns().size()) {
  const Health health(fabric);
  const Router router{fabric, health, job.placement};
  std::vector<Seconds> by_graph;
  const auto index_links = [&] {
    index_.emplace(job.step, router, healthy, reach_);
    pace_.emplace(job.step, router, *index_, healthy, reach_);
    reach_.patterns.drain([&](std::uint32_t pattern) { costs_[{pattern}] = cost_of({pattern}); });
  };
  const auto time_graph = [&] {
    times_.emplace(job.step, std::make_shared<StepGraph>(job.step, fabric, healthy));
    for (std::uint32_t crew = 0; crew < fabric.cluster().workers(); ++crew) by_graph.push_back(times_->end_of(crew));
  };
  team.parallel(2, [&](std::size_t task) { task == 0 ? index_links() : time_graph(); });
  std::vector<Seconds> rehearsed(fabric.cluster().workers());
  team.parallel(rehearsed.size(), [&](std::size_t crew) { rehearsed[crew] = rehearse_crew(crew, router); });
  baseline_ = std::make_shared<Baseline>(Baseline{costs_, worker_step_times(job, healthy), by_graph, rehearsed,
                                                  actors_by_node(job.step, fabric.cluster())});
}

Seconds StepEstimate::step_time(std::uint32_t crew, const ClusterState& state, const SiteChanges& changes) {
  if (crew % state.router().fabric.cluster().workers_per_site == 0) follow(changes, state.router());
  return baseline_->simulated[crew] + (times_->end_of(crew) - baseline_->by_graph[crew]);
}

void StepEstimate::follow(const SiteChanges& changes, const Router& router) {
  for (const NodeId home : changes.moved) {
    index_->touch(home);
    update_speeds(home, router);
  }
  // In a torus, other nodes' transfers passed through those hosts too.
  for (const NodeId host : changes.vacated) {
    for (const NicId nic : router.fabric.nics_of(host)) {
      for (const CableId cable : router.fabric.inventory().cables_of(nic)) index_->touch(cable, reach_);
    }
  }
  for (const Impairment& impairment : changes.impairments) {
    const Footprint footprint = footprint_of(router.fabric, impairment);
    for (const CableId cable : footprint.cables) index_->touch(cable, reach_);
    for (const GpuId gpu : footprint.gpus) {
      if (const auto home = router.placement.home_of(router.fabric.cluster().node_of(gpu)))
        update_speeds(*home, router);
    }
  }
  index_->reroute(router, reach_);
  pace_->update(*index_, router.health, reach_);
  reach_.patterns.drain([&](std::uint32_t pattern) {
    costs_[{pattern}] = cost_of({pattern});
    update_operations(program_->channel_of({pattern}));
  });
}

Seconds StepEstimate::rehearse_crew(std::uint32_t crew, const Router& router) const {
  const Scene scene = times_->scene_of(crew);
  Cast cast(*program_, times_->graph(), crew, scene.played, *index_, router);
  return rehearse(times_->graph(), scene, cast);
}

std::uint32_t StepEstimate::affordable_rehearsals() const {
  constexpr std::size_t allowance = 30'000'000;  // entries of the index
  constexpr std::size_t entries_a_vertex = 100;
  constexpr std::uint32_t fewest = 4;
  const StepGraph& graph = times_->graph();
  std::size_t work = 1 + (index_->entries() / graph.crews.size());
  for (const LaneId lane : graph.crews.front().cover) work += entries_a_vertex * graph.lanes[lane].vertices.size();
  return std::max<std::uint32_t>(fewest, allowance / work);
}

void StepEstimate::update_speeds(NodeId home, const Router& router) {
  for (const ActorId actor : baseline_->actors[home.index]) {
    times_->set_speed(actor, router.placement.speed_of(program_->actors()[actor].gpus, router.health));
  }
}

void StepEstimate::update_operations(ChannelId channel) {
  // A change of a millionth of the step is not worth following through it.
  const auto grain = static_cast<float>(baseline_->simulated.front().count() * 1e-6);
  const std::vector<Schedule>& operations = program_->channels()[channel].operations;
  for (std::uint32_t operation = 0; operation < operations.size(); ++operation) {
    BySample extra{};
    for (const Phase& phase : operations[operation]) {
      const Cost& now = costs_[phase.pattern];
      const Cost& before = baseline_->costs[phase.pattern];
      const Seconds later =
          std::isinf(now.latency.count()) ? now.latency : phase.delay(now.latency) - phase.delay(before.latency);
      for (std::size_t sample = 0; sample < samples; ++sample) {
        const double slower = now.seconds_per_byte[sample] - before.seconds_per_byte[sample];
        extra[sample] += static_cast<float>(later.count() + (phase.all_bytes().value * slower));
      }
    }
    for (float& seconds : extra) seconds = std::round(seconds / grain) * grain;
    times_->set_extra(channel, operation, extra);
  }
}

}  // namespace lightcone
