// Evaluates pipelines of the step's graph with their present delays and speeds.

#include "step/estimate/critical_path.hpp"

#include <algorithm>

namespace lightcone {
namespace {

using Vertex = StepGraph::Vertex;

/// A site shard's step is evaluated with at most this many of its late pipelines.
constexpr std::size_t most_late_pipelines = 4;

}  // namespace

template <class Arrive>
void CriticalPath::advance(Evaluation& evaluation, const std::vector<double>& ends, Arrive arrive) const {
  std::vector<double>& times = evaluation.times;
  VertexList::Iterator next = evaluation.next;
  for (; next != evaluation.end; ++next) {
    const Vertex vertex = *next;
    double time = times[vertex.after] +
                  (vertex.compute * (evaluation.is_representative ? 1 : slowness_[vertex.actor])) + vertex.fixed;
    if (vertex.kind == Vertex::Kind::local) {
      time = std::max(time, times[vertex.other]) +
             std::max(0.0,
                      vertex.duration +
                          (evaluation.is_representative ? 0 : vertex.sample_range.mean_of(delays_[vertex.operation])));
    } else if (vertex.kind == Vertex::Kind::arrives) {
      arrive(vertex.other, time);
    } else if (ends[vertex.other] >= 0) {
      time = std::max(time, ends[vertex.other]);
    } else {
      break;
    }
    times.push_back(time);
  }
  evaluation.next = next;
}

CriticalPath::CriticalPath(const Program& program, std::shared_ptr<const StepGraph> graph)
    : program_(&program),
      graph_(std::move(graph)),
      delays_(graph_->operations.size()),
      slowness_(graph_->pipeline_of.size(), 1),
      lateness_(graph_->pipelines.size()),
      site_shards_(graph_->site_shards.size()),
      collectives_{std::vector<double>(graph_->collectives.size()), std::vector<double>(graph_->collectives.size())} {
  // Evaluating all pipelines once gives the healthy times of the collectives.
  std::vector<std::vector<PipelineId>> pipelines(site_shards_.size());
  for (const PipelineId pipeline : graph_->pipelines.ids())
    pipelines[graph_->pipelines[pipeline].site_shard].push_back(pipeline);
  for (std::uint32_t site_shard = 0; site_shard < site_shards_.size(); ++site_shard) {
    for (std::size_t evaluation = 0; evaluation < pipelines[site_shard].size(); ++evaluation)
      start(evaluation, pipelines[site_shard][evaluation], false);
    evaluate_together(site_shard, pipelines[site_shard].size());
  }
  evaluations_ = {};

  // Evaluating each representative against those times gives the leads.
  Healthy healthy{collectives_, collectives_.arrivals};
  for (const StepGraph::ShardGraph& site_shard : graph_->site_shards) {
    for (const PipelineId pipeline : site_shard.representatives) {
      start(0, pipeline, true);
      advance(evaluations_[0], collectives_.ends, [&](std::uint32_t collective, double time) {
        healthy.leads[collective] = std::min(healthy.leads[collective], collectives_.arrivals[collective] - time);
      });
    }
  }
  healthy_ = std::make_shared<Healthy>(std::move(healthy));
}

void CriticalPath::set_delay(ChannelId channel, std::uint32_t operation, const BySample& delay) {
  if (std::exchange(delays_[graph_->first_operations[channel] + operation], delay) == delay) return;
  const PipelineId pipeline = graph_->pipeline_of[program_->channels()[channel].posters.front()];
  if (has_several_posters(program_->channels()[channel])) {
    site_shards_[graph_->pipelines[pipeline].site_shard].end.reset();
  } else {
    note_change(pipeline);
  }
}

void CriticalPath::set_speed(ActorId actor, double speed) {
  if (std::exchange(slowness_[actor], 1 / speed) != 1 / speed) note_change(graph_->pipeline_of[actor]);
}

Seconds CriticalPath::end_of(std::uint32_t site_shard) {
  ShardState& state = site_shards_[site_shard];
  for (const PipelineId pipeline : std::exchange(state.changed, {})) {
    state.late.erase({lateness_[pipeline], pipeline});
    lateness_[pipeline] = lateness_of(pipeline);
    if (lateness_[pipeline] > 0) state.late.emplace(lateness_[pipeline], pipeline);
    if (std::ranges::count(state.selected, pipeline) > 0) state.end.reset();
  }
  std::vector<PipelineId> latest;
  for (auto late = state.late.begin(); late != state.late.end() && latest.size() < most_late_pipelines; ++late) {
    latest.push_back(late->second);
  }
  if (state.end && latest == state.selected) return *state.end;

  state.selected = std::move(latest);
  std::size_t count = 0;
  for (const PipelineId pipeline : graph_->site_shards[site_shard].representatives) start(count++, pipeline, true);
  for (const PipelineId pipeline : state.selected) start(count++, pipeline, false);
  return state.end.emplace(evaluate_together(site_shard, count));
}

SelectedPipelines CriticalPath::select_pipelines(std::vector<std::uint32_t> site_shards, bool all) const {
  SelectedPipelines selection{std::move(site_shards), {}, {}, slowness_, healthy_->leads};
  if (all) {
    for (const PipelineId pipeline : graph_->pipelines.ids()) {
      if (std::ranges::count(selection.site_shards, graph_->pipelines[pipeline].site_shard) > 0)
        selection.pipelines.push_back(pipeline);
    }
    return selection;
  }
  for (const std::uint32_t site_shard : selection.site_shards) {
    for (const PipelineId pipeline : graph_->site_shards[site_shard].representatives) {
      selection.representatives.push_back(pipeline);
      selection.pipelines.push_back(pipeline);
    }
    for (const PipelineId pipeline : site_shards_[site_shard].selected) {
      if (std::ranges::count(selection.pipelines, pipeline) == 0) selection.pipelines.push_back(pipeline);
    }
  }
  return selection;
}

double CriticalPath::lateness_of(PipelineId pipeline) {
  double lateness = 0;
  start(0, pipeline, false);
  advance(evaluations_[0], healthy_->collectives.ends, [&](std::uint32_t collective, double time) {
    lateness = std::max(lateness, time - healthy_->collectives.arrivals[collective]);
  });
  return lateness;
}

void CriticalPath::start(std::size_t evaluation, PipelineId pipeline, bool is_representative) {
  if (evaluation == evaluations_.size()) evaluations_.emplace_back();
  const VertexList& vertices = graph_->pipelines[pipeline].vertices;
  evaluations_[evaluation].next = ++vertices.begin();
  evaluations_[evaluation].end = vertices.end();
  evaluations_[evaluation].is_representative = is_representative;
  evaluations_[evaluation].times.assign(1, 0);
  visits_ += vertices.size();
}

Seconds CriticalPath::evaluate_together(std::uint32_t site_shard, std::size_t count) {
  auto& [arrivals, ends] = collectives_;
  const std::vector<std::uint32_t>& order = graph_->site_shards[site_shard].collectives;
  for (const std::uint32_t collective : order) {
    arrivals[collective] = 0;
    ends[collective] = -1;
  }
  for (const std::uint32_t next : order) {
    for (Evaluation& evaluation : std::span(evaluations_).first(count)) {
      advance(evaluation, ends, [&](std::uint32_t collective, double time) {
        double& latest = collectives_.arrivals[collective];
        latest = std::max(latest, evaluation.is_representative ? time + healthy_->leads[collective] : time);
      });
    }
    const auto [previous, operation, duration, sample_range] = graph_->collectives[next];
    ends[next] =
        std::max(arrivals[next], ends[previous]) + std::max(0.0, duration + sample_range.mean_of(delays_[operation]));
  }
  return Seconds{ends[order.back()]};
}

}  // namespace lightcone
