// Estimates the step time of a fabric with faults from the simulated healthy step, without simulating the step again.
//
// A campaign meets thousands of states, and most changes touch few transfers. So the estimate works out only how much
// longer than the healthy step a state takes. Stages 1 to 3 give a quick first guess, and stage 4 a finer one.
//
// 1. `link_index` finds the `transfer_groups` that a change touches, and `group_load` routes them again.
//    `light_transfers` is a cheaper index for the many that carry little, and `negligible_faults` are left out.
//    `cube_swaps` saves the rerouting where circuit switches bring in a spare.
// 2. `contention` works out how long a byte of each affected pattern now takes, at eight `samples` of its healthy run.
//    It shares each link with what ran at the same time in the healthy step (`healthy_overlap`), replays each congested
//    link by itself (`link_replay`), and keeps the results in `congested_bundles`.
// 3. This file turns the new byte times and latencies into a delay for each operation. `critical_path` carries those
//    delays, and the speeds of slow GPUs, through the step's dependencies, which `step_graph` holds.
// 4. The first guess mostly assumes that operations overlap as they did in the healthy step. On request, `partial_step`
//    drops that assumption. It simulates the collectives between pipelines as flows, with all pipelines if they are
//    few, and otherwise the most delayed. The rates come from the small max-min problem of `reduced_problem`.
//    `CorrectedStep` decides when to ask for it.
//
// `index_set` and `shared_lists` are containers that make this fast. Which states are timed at all is decided in
// step/sampling.

#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "lightcone/team.hpp"
#include "step/estimate/contention.hpp"
#include "step/estimate/critical_path.hpp"
#include "step/estimate/cube_swaps.hpp"
#include "step/estimate/negligible_faults.hpp"
#include "step/step_timer.hpp"
#include "workload/job.hpp"

namespace lightcone {

/// A step timer whose `time` is the first guess. Each replica takes a copy of one that has had no change yet, and the
/// copies share all that they have not changed. The fabric and the job must outlive them.
class StepEstimate final : public StepTimer {
 public:
  /// `healthy` is the job's step on the healthy fabric, and must have been simulated with `keep_uses`.
  StepEstimate(const Team& team, const Fabric& fabric, const Job& job, Outcome healthy);

  void apply(const SiteChange& whole) override;
  Seconds time(std::uint32_t site_shard) override;

  /// Returns a finer estimate of a site's present step times, by simulating a partial step. A state that comes
  /// back, as after a repair, is not simulated again.
  SiteTimes partial_step_times(std::uint32_t site);

  /// Returns about how long all first guesses so far have taken. It counts work, so it is the same on every machine.
  Seconds work() const;
  const TransferGroups& transfer_groups() const { return index_->groups(); }
  const Lists<ActorId>& actors_by_home() const { return baseline_->actors; }

  /// Returns how many partial steps take about two seconds. It counts work, so it is the same on every machine.
  std::uint32_t affordable_partial_steps(const Cluster& cluster) const;

 private:
  /// These figures set the time of one repetition of a pattern.
  struct Cost {
    BySample byte_times{};
    Seconds latency{};
  };

  /// The figures of the healthy state. An estimate is the simulated healthy time, plus the amount by which a method's
  /// present result exceeds its healthy one, so that the method's own bias cancels.
  struct Baseline {
    IdVector<PatternId, Cost> costs;
    // These three hold each site shard's healthy step time by the full simulation, the graph and a partial step.
    std::vector<Seconds> simulated;
    std::vector<Seconds> by_graph;
    std::vector<Seconds> by_partial_step;
    /// This lists the actors on each home node.
    Lists<ActorId> actors;
  };

  /// One site's present impairments, and what partial steps have given for each set of them since its last move.
  struct KnownTimes {
    std::multiset<Impairment> impairments;
    std::map<std::multiset<Impairment>, SiteTimes> times;

    void apply(const SiteChange& change);
  };

  Cost cost_of(PatternId pattern) { return {contention_->byte_times_of(pattern), index_->latency_of(pattern)}; }
  SiteTimes simulate_site(std::uint32_t site);
  /// Simulates one partial step in which these site shards share their links, and returns its length for each.
  std::vector<Seconds> simulate_together(std::vector<std::uint32_t> site_shards) const;
  /// Gives the critical path the present speed of each actor on a home node.
  void update_speeds(NodeId home, const Router& router);
  /// Gives the critical path the present delay of each of a channel's operations.
  void update_delays(ChannelId channel);

  const Program* program_;
  std::vector<KnownTimes> known_;
  std::optional<CubeSwaps> cube_swaps_;
  NegligibleFaults negligible_;
  FabricState state_;
  LinkIndex::Affected affected_;
  // These three are optional only so that the constructor can build them in parallel.
  std::optional<LinkIndex> index_;
  std::optional<Contention> contention_;
  std::optional<CriticalPath> critical_path_;
  IdVector<PatternId, Cost> costs_;
  std::shared_ptr<const Baseline> baseline_;
  /// This is the work of rerouting and of measuring links.
  Seconds link_work_{};
};

}  // namespace lightcone
