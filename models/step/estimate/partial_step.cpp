// Runs the event loop of a partial step, in which tasks wait for each other and their phases run as flows.

#include "step/estimate/partial_step.hpp"

#include <algorithm>
#include <queue>
#include <ranges>

#include "program/fluid.hpp"
#include "program/load.hpp"

namespace lightcone {
namespace {

using Vertex = StepGraph::Vertex;

/// The simulation of one partial step. A representative is added twice: once with its healthy durations, to stand for
/// the pipelines that are not selected, and once as a selected pipeline.
class PartialStep {
 public:
  PartialStep(const StepGraph& graph, const SelectedPipelines& selection, ReducedProblem& problem)
      : graph_(graph), problem_(problem), tasks_(graph.collectives.size()), flows_(problem.variables()) {
    for (const std::uint32_t site_shard : selection.site_shards) {
      for (const std::uint32_t collective : graph.site_shards[site_shard].collectives) {
        tasks_[collective].operation = graph.collectives[collective].operation;
        add_dependency(graph.collectives[collective].previous, collective, 0);
      }
    }
    for (const PipelineId pipeline : selection.representatives) add_pipeline(pipeline, selection, true);
    for (const PipelineId pipeline : selection.pipelines) add_pipeline(pipeline, selection, false);
    dependents_ = Lists(tasks_.size(), edges_);
  }

  void run() {
    for (ended_ = {{0, 0.0}}; release_dependents(), !starts_.empty() || !running_.empty();) {
      if (!starts_.empty() && starts_.top().at <= now_) {
        const PhaseStart start = starts_.top();
        starts_.pop();
        begin_flow(start);
      } else {
        advance();
      }
    }
  }

  Seconds end_of(std::uint32_t site_shard) const {
    return Seconds{tasks_[graph_.site_shards[site_shard].collectives.back()].ready};
  }

 private:
  /// A background flow has this in place of a task, since nothing waits for it.
  static constexpr std::uint32_t background_task = 0;

  /// A collective or a vertex. The collectives come first, with their numbers in the graph. Task 0 is the step's start.
  struct Task {
    std::uint32_t operation = StepGraph::no_operation;
    /// Only a representative's task has this. It takes this many seconds, whatever the links carry.
    std::optional<float> healthy_time;
    /// This many of the tasks that it depends on have not ended.
    std::uint32_t unmet = 0;
    /// Those that have ended allow it to start at this time, in seconds.
    double ready = 0;
  };
  /// A task that can start no sooner than `delay` seconds after another has ended.
  struct Dependent {
    std::uint32_t task;
    double delay;
  };
  /// The event that one phase of a task's operation starts, `at` seconds into the step.
  struct PhaseStart {
    double at;
    std::uint32_t task;
    std::uint32_t operation;
    std::uint32_t phase;

    friend auto operator<=>(const PhaseStart&, const PhaseStart&) = default;
  };
  struct Flow {
    PhaseStart start;
    /// A transfer of weight 1 has this many bytes still to move.
    double left;
  };

  void add_dependency(std::uint32_t first, std::uint32_t then, double delay) {
    edges_.emplace_back(first, Dependent{then, delay});
    ++tasks_[then].unmet;
  }

  void add_pipeline(PipelineId pipeline, const SelectedPipelines& selection, bool is_representative) {
    const auto task_of = [first = size32(tasks_) - 1](std::uint32_t vertex) {
      return vertex == 0 ? 0 : first + vertex;
    };
    for (const Vertex& vertex : graph_.pipelines[pipeline].vertices | std::views::drop(1)) {
      const std::uint32_t task = size32(tasks_);
      tasks_.push_back({vertex.operation, is_representative ? std::optional(vertex.duration) : std::nullopt});
      add_dependency(task_of(vertex.after), task,
                     (vertex.compute * (is_representative ? 1 : selection.slowness[vertex.actor])) + vertex.fixed);
      if (vertex.kind == Vertex::Kind::arrives) {
        add_dependency(task, vertex.other, is_representative ? selection.leads[vertex.other] : 0);
      } else {
        add_dependency(vertex.kind == Vertex::Kind::local ? task_of(vertex.other) : vertex.other, task, 0);
      }
    }
  }

  /// Starts each task that was waiting only for those in `ended_`.
  void release_dependents() {
    while (!ended_.empty()) {
      const auto [ended, at] = ended_.back();
      ended_.pop_back();
      for (const auto& [id, delay] : dependents_[ended]) {
        Task& task = tasks_[id];
        task.ready = std::max(task.ready, at + delay);
        if (--task.unmet > 0) continue;
        const bool runs = task.operation != StepGraph::no_operation;
        if (runs) run_phases({task.ready, task.healthy_time ? background_task : id, task.operation, 0});
        if (!runs || task.healthy_time) ended_.emplace_back(id, task.ready + task.healthy_time.value_or(0));
      }
    }
  }

  const Schedule& schedule_of(const PhaseStart& start) const { return *graph_.operations[start.operation]; }

  std::optional<ReducedProblem::Variable> variable_of(const PhaseStart& start) const {
    const PatternId pattern = schedule_of(start)[start.phase].pattern;
    return start.task == background_task ? problem_.background_of(pattern) : problem_.variable_of(pattern);
  }

  /// Takes an operation on from this phase. A phase that is in no constraint takes its uncontended time, with no event.
  /// The first phase that is in one is queued, to run as a flow.
  void run_phases(PhaseStart start) {
    for (const Schedule& schedule = schedule_of(start); start.phase < schedule.size(); ++start.phase) {
      const std::optional<ReducedProblem::Variable> variable = variable_of(start);
      if (!variable) continue;
      if (problem_.solver().is_constrained(*variable)) {
        starts_.push(start);
        return;
      }
      start.at +=
          uncontended_time(schedule[start.phase], {problem_.cap(*variable)}, problem_.latency(*variable)).count();
    }
    if (start.task != background_task) ended_.emplace_back(start.task, start.at);
  }

  /// Starts a phase's flow. If a background flow is still running from its previous start, the new bytes are added to
  /// it.
  void begin_flow(const PhaseStart& start) {
    const ReducedProblem::Variable variable = variable_of(start).value();
    if (std::ranges::count(running_, variable) == 0) {
      running_.push_back(variable);
      problem_.solver().activate(variable, problem_.cap(variable));
      flows_[variable] = {start, 0};
    }
    flows_[variable].left += schedule_of(start)[start.phase].all_bytes().value;
  }

  /// Advances the time to the next start of a phase or the next end of a flow, whichever comes first.
  void advance() {
    MaxMin& solver = problem_.solver();
    solver.solve();
    const auto left_of = [&](ReducedProblem::Variable variable) -> double& { return flows_[variable].left; };
    const auto rate_of = [&](ReducedProblem::Variable variable) { return solver.rate(variable); };
    const double next_start = starts_.empty() ? fluid::no_limit : starts_.top().at;
    const double next = fluid::next_finish(running_, left_of, rate_of, now_, next_start);
    fluid::advance(running_, left_of, rate_of, now_, next, [&](ReducedProblem::Variable variable) {
      solver.deactivate(variable);
      const auto [at, task, operation, phase] = flows_[variable].start;
      const Seconds delay = schedule_of(flows_[variable].start)[phase].delay(problem_.latency(variable));
      run_phases({next + delay.count(), task, operation, phase + 1});
    });
    now_ = next;
  }

  const StepGraph& graph_;
  ReducedProblem& problem_;
  std::vector<Task> tasks_;
  std::vector<std::pair<std::uint32_t, Dependent>> edges_;
  Lists<Dependent> dependents_;
  /// These tasks end at these times, and their dependents have not been told yet.
  std::vector<std::pair<std::uint32_t, double>> ended_;
  std::priority_queue<PhaseStart, std::vector<PhaseStart>, std::greater<>> starts_;
  /// There is one flow for each variable.
  std::vector<Flow> flows_;
  std::vector<ReducedProblem::Variable> running_;
  double now_ = 0;
};

}  // namespace

std::vector<Seconds> simulate_partial_step(const StepGraph& graph, const SelectedPipelines& selection,
                                           ReducedProblem& problem) {
  PartialStep step(graph, selection, problem);
  step.run();
  std::vector<Seconds> ends;
  ends.reserve(selection.site_shards.size());
  for (const std::uint32_t site_shard : selection.site_shards) ends.push_back(step.end_of(site_shard));
  return ends;
}

}  // namespace lightcone
