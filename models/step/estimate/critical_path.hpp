// Finds the length of a step whose operations or GPUs have become slower, as the longest path through its graph.

#pragma once

#include <memory>
#include <set>

#include "step/estimate/partial_step.hpp"

namespace lightcone {

/// Keeps each operation's delay and each actor's speed, and gives the step time that follows from them.
///
/// It avoids evaluating the whole graph. A pipeline that has changed is first evaluated alone, against the healthy
/// times of the collectives, to see how late it is. The site shard's step is then evaluated with only its four most
/// delayed pipelines and its representatives. A representative stands for all the other pipelines: it keeps its healthy
/// durations, and its lead is added to each arrival, so that it arrives as late as the last pipeline did in the healthy
/// step.
class CriticalPath {
 public:
  CriticalPath(const Program& program, std::shared_ptr<const StepGraph> graph);

  /// Makes each use of the operation take longer than in the healthy step, by the mean of `delay` over the use's
  /// samples. The delay is in seconds, and may be negative.
  void set_delay(ChannelId channel, std::uint32_t operation, const BySample& delay);
  /// Sets the speed of an actor's compute, as a share of its healthy speed.
  void set_speed(ActorId actor, double speed);

  /// Returns the length of a site shard's step. It is infinite if an operation's delay is.
  Seconds end_of(std::uint32_t site_shard);

  /// Returns how many vertices have been evaluated so far.
  std::size_t visits() const { return visits_; }

  const StepGraph& graph() const { return *graph_; }
  /// Selects the pipelines for a partial step. Unless it is to have `all`, they are each site shard's representatives,
  /// and those that were the most delayed in the last call of `end_of` for it.
  SelectedPipelines select_pipelines(std::vector<std::uint32_t> site_shards, bool all) const;

 private:
  /// The times of each collective, in seconds from the start of the step.
  struct CollectiveTimes {
    /// The last pipeline arrives at this time.
    std::vector<double> arrivals;
    /// An end is negative while it is not known.
    std::vector<double> ends;
  };

  struct Healthy {
    CollectiveTimes collectives;
    /// The last representative arrives at each collective this many seconds before the last pipeline.
    std::vector<double> leads;
  };

  /// The progress of the evaluation of one pipeline.
  struct Evaluation {
    VertexList::Iterator next;
    VertexList::Iterator end;
    bool is_representative = false;
    /// These are the times of the vertices that have been evaluated so far.
    std::vector<double> times;
  };

  struct ShardState {
    /// The lateness of these pipelines is out of date.
    std::set<PipelineId> changed;
    /// This holds each late pipeline with its lateness, the most delayed first.
    std::set<std::pair<double, PipelineId>, std::greater<>> late;
    /// These were the most delayed pipelines when `end` was worked out.
    std::vector<PipelineId> selected;
    std::optional<Seconds> end;
  };

  void note_change(PipelineId pipeline) {
    site_shards_[graph_->pipelines[pipeline].site_shard].changed.insert(pipeline);
  }
  /// Returns the most seconds by which a pipeline arrives at a collective later than the last one did in the healthy
  /// step, if all collectives end at their healthy times.
  double lateness_of(PipelineId pipeline);
  /// Sets the evaluation of this number to the start of a pipeline.
  void start(std::size_t evaluation, PipelineId pipeline, bool is_representative);

  /// Evaluates vertices until one waits for a collective whose end is not known. Calls `arrive(collective, time)` for
  /// each arrival on the way.
  template <class Arrive>
  void advance(Evaluation& evaluation, const std::vector<double>& ends, Arrive arrive) const;

  /// Takes the first `count` evaluations through all of a site shard's collectives, and returns the end of its step.
  Seconds evaluate_together(std::uint32_t site_shard, std::size_t count);

  const Program* program_;
  std::shared_ptr<const StepGraph> graph_;
  std::shared_ptr<const Healthy> healthy_;
  /// The delays are indexed by the graph's numbers of operations.
  std::vector<BySample> delays_;
  IdVector<ActorId, double> slowness_;
  IdVector<PipelineId, double> lateness_;
  std::vector<ShardState> site_shards_;
  CollectiveTimes collectives_;
  std::vector<Evaluation> evaluations_;
  std::size_t visits_ = 0;
};

}  // namespace lightcone
