// Connects the stages of the estimate, which step_estimate.hpp describes.

#include "step/estimate/step_estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lightcone {
namespace {

// These are rough costs of one span of a route, one visit to an entry or a use, and one vertex of the graph.
constexpr Seconds per_span{200e-9};
constexpr Seconds per_visit{15e-9};
constexpr Seconds per_vertex{8e-9};

std::vector<std::uint32_t> site_shards_in(std::uint32_t site, const Cluster& cluster) {
  std::vector<std::uint32_t> site_shards(cluster.workers_per_site);
  std::iota(site_shards.begin(), site_shards.end(), site * cluster.workers_per_site);
  return site_shards;
}

/// Returns true if a partial step has all pipelines, and is then as good as a full step. That is so if they are no more
/// than it might select anyway, or if they are few, and take at most twice as long as reading the link index.
bool simulates_all_pipelines(const StepGraph& graph, const LinkIndex& index, const Cluster& cluster) {
  constexpr std::size_t usually_selected = 5;
  constexpr std::size_t most_in_a_site = 64;
  constexpr std::size_t entries_per_vertex = 30;
  if (graph.pipelines.size() <= usually_selected * cluster.workers()) return true;
  if (graph.pipelines.size() > most_in_a_site * cluster.sites) return false;
  std::size_t vertices = 0;
  for (const StepGraph::PipelineGraph& pipeline : graph.pipelines) vertices += pipeline.vertices.size();
  return entries_per_vertex * vertices <= 2 * index.entries();
}

/// Returns the uses without those of node-local channels. They are most of all, and only the graph needs them.
UseTable uses_beyond_nodes(const Program& program, const Fabric& fabric, const UseTable& all) {
  IdVector<ChannelId, std::uint32_t> counts(program.channels().size());
  for (const ChannelId id : counts.ids()) {
    for (const PatternId pattern : program.channels()[id].patterns) {
      if (!is_node_local(program.patterns()[pattern], fabric)) counts[id] = size32(all[id]);
    }
  }
  UseTable kept(counts);
  for (const ChannelId id : counts.ids()) std::ranges::copy(all[id].first(counts[id]), kept[id].begin());
  return kept;
}

}  // namespace

StepEstimate::StepEstimate(const Team& team, const Fabric& fabric, const Job& job, Outcome healthy)
    : program_(&job.step),
      known_(fabric.cluster().sites),
      negligible_(fabric),
      state_(fabric, job.placement),
      affected_{IndexSet(fabric.links()), IndexSet(job.step.patterns().size()), {}},
      costs_(job.step.patterns().size()) {
  if (CubeSwaps::applies_to(fabric)) cube_swaps_.emplace(fabric, job.placement);
  const Router router = state_.router();
  std::vector<Seconds> by_graph;
  const auto graph = std::make_shared<const StepGraph>(job.step, fabric, healthy);
  healthy.uses = uses_beyond_nodes(job.step, fabric, healthy.uses);
  const auto index_links = [&] {
    index_.emplace(job.step, router, healthy, affected_);
    contention_.emplace(job.step, fabric, *index_, healthy, affected_);
    affected_.patterns.drain([&](std::uint32_t pattern) { costs_[{pattern}] = cost_of({pattern}); });
  };
  const auto time_graph = [&] {
    critical_path_.emplace(job.step, graph);
    for (std::uint32_t site_shard = 0; site_shard < fabric.cluster().workers(); ++site_shard)
      by_graph.push_back(critical_path_->end_of(site_shard));
  };
  team.parallel(2, [&](std::size_t task) { task == 0 ? index_links() : time_graph(); });
  healthy.uses = {};
  std::vector<Seconds> by_partial_step(fabric.cluster().workers());
  team.parallel(fabric.cluster().sites, [&](std::size_t site) {
    const std::vector<std::uint32_t> site_shards = site_shards_in(site, fabric.cluster());
    std::ranges::copy(simulate_together(site_shards), by_partial_step.begin() + site_shards.front());
  });
  baseline_ = std::make_shared<Baseline>(Baseline{costs_, worker_step_times(job, healthy), by_graph, by_partial_step,
                                                  actors_by_node(job.step, fabric.cluster())});
}

Seconds StepEstimate::time(std::uint32_t site_shard) {
  return baseline_->simulated[site_shard] + (critical_path_->end_of(site_shard) - baseline_->by_graph[site_shard]);
}

void StepEstimate::KnownTimes::apply(const SiteChange& change) {
  if (!change.moves.empty()) times.clear();
  for (const auto& [impairment, begins] : change.impairments) {
    if (begins) {
      impairments.insert(impairment);
    } else {
      impairments.extract(impairment);
    }
  }
}

SiteTimes StepEstimate::partial_step_times(std::uint32_t site) {
  const auto [known, is_new] = known_[site].times.try_emplace(known_[site].impairments);
  if (is_new) known->second = simulate_site(site);
  return known->second;
}

/// As in a full step, the site shards share their site's links. If one of them has lost a path, each of the others runs
/// alone.
SiteTimes StepEstimate::simulate_site(std::uint32_t site) {
  const std::vector<std::uint32_t> site_shards = site_shards_in(site, state_.router().fabric.cluster());
  const auto has_paths = [&](std::uint32_t site_shard) {
    return !std::isinf(critical_path_->end_of(site_shard).count());
  };
  SiteTimes times;
  if (std::ranges::all_of(site_shards, has_paths)) {
    times = simulate_together(site_shards);
  } else {
    for (const std::uint32_t site_shard : site_shards)
      times.push_back(has_paths(site_shard) ? simulate_together({site_shard}).front()
                                            : critical_path_->end_of(site_shard));
  }
  for (const std::uint32_t site_shard : site_shards) {
    Seconds& time = times[site_shard - site_shards.front()];
    time = baseline_->simulated[site_shard] + (time - baseline_->by_partial_step[site_shard]);
  }
  return times;
}

void StepEstimate::apply(const SiteChange& whole) {
  const SiteChange change = negligible_.filter(cube_swaps_ ? cube_swaps_->filter(whole) : whole);
  known_[change.site].apply(change);
  state_.apply(change);
  const Router router = state_.router();
  for (const NodeId home : state_.homes_with_changed_gpus(change)) update_speeds(home, router);
  for (const Placement::Move& move : change.moves) index_->touch(move.home);
  for (const ImpairmentChange& one : change.impairments) {
    const Footprint footprint = footprint_of(router.fabric, one.impairment);
    for (const CableId cable : footprint.cables) index_->touch(cable);
  }
  link_work_ += per_span * static_cast<double>(index_->reroute(router, affected_));
  link_work_ += per_visit * static_cast<double>(contention_->update(*index_, affected_));
  affected_.patterns.drain([&](std::uint32_t pattern) {
    costs_[{pattern}] = cost_of({pattern});
    update_delays(program_->channel_of({pattern}));
  });
}

Seconds StepEstimate::work() const { return link_work_ + (per_vertex * static_cast<double>(critical_path_->visits())); }

std::vector<Seconds> StepEstimate::simulate_together(std::vector<std::uint32_t> site_shards) const {
  const bool all = simulates_all_pipelines(critical_path_->graph(), *index_, state_.router().fabric.cluster());
  const SelectedPipelines selection = critical_path_->select_pipelines(std::move(site_shards), all);
  ReducedProblem problem(*program_, critical_path_->graph(), selection.site_shards, selection.pipelines, *index_,
                         state_.router());
  return simulate_partial_step(critical_path_->graph(), selection, problem);
}

std::uint32_t StepEstimate::affordable_partial_steps(const Cluster& cluster) const {
  // Work is counted in visits to entries of the link index, and this many take about two seconds.
  constexpr std::size_t allowance = 120'000'000;
  constexpr std::size_t entries_per_vertex = 100;
  constexpr std::uint32_t fewest = 16;
  const StepGraph& graph = critical_path_->graph();
  std::size_t work = 1 + (index_->entries() / graph.site_shards.size());
  for (const PipelineId pipeline : graph.site_shards.front().representatives)
    work += entries_per_vertex * graph.pipelines[pipeline].vertices.size();
  return std::max<std::uint32_t>(fewest, allowance / (work * cluster.workers_per_site));
}

void StepEstimate::update_speeds(NodeId home, const Router& router) {
  for (const ActorId actor : baseline_->actors[home.index]) {
    critical_path_->set_speed(actor, router.placement.speed_of(program_->actors()[actor].gpus, router.health));
  }
}

void StepEstimate::update_delays(ChannelId channel) {
  // Delays are rounded to a millionth of the step, so that a smaller change does not have the graph evaluated again.
  const auto grain = static_cast<float>(baseline_->simulated.front().count() * 1e-6);
  const std::vector<Schedule>& operations = program_->channels()[channel].operations;
  for (std::uint32_t operation = 0; operation < operations.size(); ++operation) {
    BySample delay{};
    for (const Phase& phase : operations[operation]) {
      const Cost& now = costs_[phase.pattern];
      const Cost& before = baseline_->costs[phase.pattern];
      const Seconds added_latency =
          std::isinf(now.latency.count()) ? now.latency : phase.delay(now.latency) - phase.delay(before.latency);
      for (std::size_t sample = 0; sample < samples; ++sample) {
        const double slower = now.byte_times[sample] - before.byte_times[sample];
        delay[sample] += static_cast<float>(added_latency.count() + (phase.all_bytes().value * slower));
      }
    }
    for (float& seconds : delay) seconds = std::round(seconds / grain) * grain;
    critical_path_->set_delay(channel, operation, delay);
  }
}

}  // namespace lightcone
