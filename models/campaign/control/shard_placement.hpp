// Keeps one site shard, which is one worker's GPUs in one site, on healthy nodes. It carries out the scheduler's moves,
// and drops and takes back the model copies of an elastic job.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "campaign/control/checkpoint_store.hpp"
#include "campaign/control/dropped_copies.hpp"
#include "campaign/control/live_group.hpp"

namespace lightcone {

/// How fast a worker would train with the model copies that have nodes.
struct Throughput {
  double gpus;
  Seconds step;

  /// This is zero if the worker cannot train.
  double rate() const { return gpus / step.count(); }
};
/// Measures that for the whole worker, with its work where it is at the time of the call.
using Gauge = std::function<Throughput()>;

/// A "home" names a node's share of the work, and its "host" is the node that runs that work now.
class ShardPlacement {
 public:
  /// If an elastic job has dropped all model copies of this site shard, their state takes `refill` to come from another
  /// site.
  ShardPlacement(const RecoveryPolicy& recovery, const SiteShard& site_shard, LiveGroup& group, Seconds refill);

  const SiteShard& site_shard() const { return site_shard_; }
  LiveGroup& group() const { return group_; }
  const DroppedCopies& dropped() const { return dropped_; }
  bool has_job_fault() const { return state_.has_job_fault(site_); }
  /// Returns the GPUs of the model copies that are training or restarting, or none if they cannot hold the state.
  double gpus_with_nodes() const;
  /// Returns the share of its usual time that a step takes, while only some of the site's nodes share its power cap.
  double step_share_by_power() const;

  /// Returns what the worker loses if a part that it runs on dies.
  Loss loss_of(Part part) const;
  /// Returns the faults that keep its work away from its usual nodes. Those that do more harm come later.
  const std::vector<Culprit>& displaced_by() const { return displaced_by_; }
  /// Returns true if it could not start even with no faults, because too few nodes have arrived.
  bool lacks_deliveries() const;
  /// Returns a fault that leaves one of its hosts down or cut off.
  Blame unfit_by() const;

  /// A move takes a warm spare or waits for a cold one, except in the first placement.
  void set_spares_are_free(bool are_free) { spares_are_free_ = are_free; }
  /// Returns the moves with which it would restart now.
  MovePlan plan_restart(CutOffRule cut_off_rule = CutOffRule::usual) const;
  /// Moves all work to fit nodes. Returns false, and moves nothing, if there are too few.
  bool place_whole(CampaignTime now, CutOffRule cut_off_rule);
  /// Returns when the spares that it has taken are warm.
  CampaignTime ready() const { return ready_; }

  /// Whatever it does between these two calls takes no spares, and is undone by the second.
  void begin_dry_run();
  void end_dry_run();
  /// Returns true if any part of its site is slow, or any part of the site's network is dead.
  bool is_in_damaged_site() const { return state_.is_damaged(site_); }
  /// Returns true if one of these moves takes work off a node that has a slow or dead part, or is of a split group.
  bool escapes_harm(std::span<const Placement::Move> moves) const;

  // The rest is for an elastic job, and is in shard_placement_elastic.cpp.

  /// Returns how many model copies do not wait for a delivery.
  std::uint32_t copies_delivered() const;
  /// Prepares a restart, which has all model copies but those on unfit nodes.
  void drop_only_unfit();
  /// Finds nodes for those too, unless that would cost the others more than it gains.
  void place_copies(CampaignTime now, CutOffRule cut_off_rule, const Gauge& gauge);
  /// Drops the model copies that have a node which is down, cut off or among those `hit`, as the job will find at the
  /// time `detected`. Returns true if any of them was still training. Model copies that split one state among them are
  /// all dropped, and if they were restarting together they begin again.
  bool drop_unfit(CampaignTime detected, Blame blame, IdRange<NodeId> hit);
  /// Restarts those dropped model copies whose fault has been detected, and for which there are nodes worth taking.
  /// Returns true if it has moved any work.
  bool restart_dropped_copies(CampaignTime now, const Gauge& gauge);
  /// Returns when the fault of a dropped model copy is next detected, which gives `restart_dropped_copies` new work.
  CampaignTime next_detection() const { return dropped_.earliest(&DroppedCopies::Drop::detected); }
  /// Returns when the next dropped model copy will have restarted.
  CampaignTime next_return() const { return dropped_.earliest(&DroppedCopies::Drop::back); }
  /// Takes back the model copies that have restarted, and returns the fault that had dropped one of them.
  Blame take_back(CampaignTime now);

 private:
  class Search;
  /// Holds what is needed to undo some moves, or to pay for them if they are kept.
  struct Trial {
    DroppedCopies dropped;
    std::vector<Placement::Move> undo;
    std::uint32_t spares = 0;
  };
  /// Holds what a dry run may change, as it was before.
  struct DryRun {
    Trial trial;
    CampaignTime ready;
    std::vector<Culprit> displaced_by;
    std::array<Seconds, 3> refused_steps;
  };

  /// Carries out the moves of a restart, so that the step can be timed with them.
  Trial try_out(const MovePlan& plan);
  void undo(Trial trial);
  bool is_split(NodeId home) const;

  void move(std::span<const Placement::Move> moves, Trial& trial);
  CampaignTime keep(const Trial& trial, CampaignTime now);
  void note_displacement(const MovePlan& plan);
  MovePlan plan_restart(const Scheduler& scheduler) const;

  bool awaits_delivery(std::uint32_t copy) const;
  void drop_copies_on(NodeId host, CampaignTime detected, Blame blame);
  void drop_all_if_too_few();
  void note_idle_homes();

  const RecoveryPolicy& recovery_;
  const SiteShard& site_shard_;
  LiveGroup& group_;
  ClusterState& state_;
  const ModelCopies& copies_;
  /// The site's number within its group.
  std::uint32_t site_;
  IdRange<NodeId> homes_;
  Seconds refill_;
  bool spares_are_free_ = false;
  CampaignTime ready_{};
  std::vector<Culprit> displaced_by_;
  DroppedCopies dropped_;
  /// The step time that a model copy with each `Cohesion` last gave when it was not worth taking back. It saves timing
  /// the step again for every like choice of nodes.
  std::array<Seconds, 3> refused_steps_{};
  std::optional<DryRun> dry_run_;
};

}  // namespace lightcone
