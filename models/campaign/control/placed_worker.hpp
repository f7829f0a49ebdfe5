// Joins a worker to the nodes that it runs on in each of its sites.
#pragma once

#include <deque>

#include "campaign/control/shard_placement.hpp"
#include "campaign/control/worker.hpp"

namespace lightcone {

/// A worker, with the placement of each of its site shards.
struct PlacedWorker {
  using RepackMoves = std::vector<std::vector<Placement::Move>>;
  /// The moves of the last repack that was tried out, the step time without them, and what they would gain.
  struct RepackTrial {
    RepackMoves moves;
    Seconds step{};
    double gain = 0;
  };

  const WorkerPlan& plan;
  Worker worker;
  std::vector<ShardPlacement> shards;
  /// The dead links into which its traffic still goes, each with the time at which that is rerouted. A dead long-haul
  /// route has no impairment.
  std::deque<std::pair<CampaignTime, std::optional<Impairment>>> unrouted;
  /// The fault that caused the latest wait for rerouting.
  Blame stalled_by;
  /// This is true while it has had too few nodes ever since the run began.
  bool has_not_started = false;
  /// Faults have made it restart this many times.
  std::uint32_t stops = 0;
  /// At this time it next considers a planned stop to repack its work.
  CampaignTime repack_review = never<Nanoseconds>;
  RepackTrial last_repack_trial;

  const RecoveryPolicy& recovery() const { return plan.config.recovery; }

  /// Returns the share of the worker's GPUs whose model copies have not been dropped.
  double share() const;
  /// Returns the step time of its slowest site shard.
  Seconds step_time(CampaignTime now) const;
  /// Returns how long the GPUs that have nodes take to restart together.
  Seconds restart_time() const { return recovery().restart_time(gpus_with_nodes()); }
  /// Returns the earliest of the times that this member function gives for the site shards.
  CampaignTime earliest(CampaignTime (ShardPlacement::*time)() const) const;
  /// Returns true if it could not start even with no faults, because too few nodes have arrived.
  bool lacks_deliveries() const;
  /// Returns a fault that leaves one of its hosts down or cut off.
  Blame unfit_by() const;
  bool can_repack() const {
    return !worker.is_stalled() &&
           (worker.state() == Worker::State::training || worker.state() == Worker::State::restarting);
  }

  // These tell the worker what its site shards have done.
  void update_share(CampaignTime now);
  void update_boost(CampaignTime now);
  void note_moves(CampaignTime now);

  /// Moves work off the nodes that are unfit. Returns false if the worker cannot restart yet. An elastic job starts
  /// without the model copies that find no nodes, if the others have room for its state.
  bool place_for_restart(CampaignTime now, CutOffRule cut_off_rule);
  /// Returns true if it has moved any work.
  bool restart_dropped_copies(CampaignTime now);
  void take_back_copies(CampaignTime now);
  /// Returns the moves with which each site shard would begin a restart now. There are none if it could not restart.
  RepackMoves moves_of_repack() const;
  /// Returns the share of its time that the worker would save if it restarted now, and so was placed anew.
  double gain_of_repack(const RepackMoves& moves, CampaignTime now);
  /// Returns a bound on that share, without timing a step.
  double most_gain_of(const RepackMoves& moves, CampaignTime now) const;

 private:
  double gpus_with_nodes() const;
  double rate_in_full(CampaignTime now) const;
  Throughput throughput(CampaignTime now) const { return {gpus_with_nodes(), step_time(now)}; }
};

}  // namespace lightcone
