// This file counts a worker's steps, and holds back its training time until it is known whether the work is kept.

#pragma once

#include <cmath>
#include <deque>

#include "campaign/accounting/ledger.hpp"
#include "campaign/control/held_state.hpp"
#include "campaign/control/worker_plan.hpp"

namespace lightcone {

/// How fast a worker trains.
struct TrainingPace {
  Seconds step;           // It is infinite while traffic has no path.
  Seconds sync{};         // Each step also waits this long for the other sites.
  double share = 1;       // This share of the model copies is at work. A step counts in that proportion.
  double boost = 1;       // Steps are this many times as fast, because only some nodes have come to share a power cap.
  double batch = 1;       // A step has this share of the worker's batch. See `Worker::grow_with_deliveries`.
  BlameShares slowed_by;  // This is why `step` is longer than the healthy step.
  BlameShares shrunk_by;  // This is why `share` is below 1.
  Blame sync_slowed_by;   // This is why `sync` is longer than usual.

  /// Returns the time in which the worker does one full step's worth of work.
  Seconds full_period() const { return ((step / boost) + sync) / share; }
  /// Returns the time in which its count of steps grows by one.
  Seconds period() const { return full_period() * batch; }
};

/// The training of one worker. A stretch of training goes into the ledger only when its fate is known: as kept once no
/// fault can undo it, or as lost when a rollback does.
class WorkLog {
 public:
  /// `usual_sync` is how long each step waits for other sites when nothing is broken.
  WorkLog(const WorkerConfig& config, WorkerLedger ledger, Seconds usual_sync)
      : config_(config), ledger_(ledger), usual_sync_(usual_sync) {}

  /// Returns the steps done so far, including the fraction of the current one.
  double steps() const { return steps_; }
  /// Returns the same in steps of the full batch.
  double work() const { return steps_ - shortfall_; }

  /// Returns the step after which the next checkpoint is due. At this pace, it is the first to end after a whole
  /// checkpoint interval of training. If the configuration fixes the steps of checkpoints, it is the next of those.
  double next_checkpoint(const TrainingPace& pace) const;
  /// Returns the steps from one checkpoint to the next, while the pace stays the same.
  double steps_between_checkpoints(const TrainingPace& pace) const;
  /// Starts a new checkpoint interval at the current step, or at an earlier one since which each has taken `period`.
  void begin_interval() { begin_interval_at(steps_, {}); }
  void begin_interval_at(double step, Seconds period);

  /// Records that the worker trained between two times at this pace, and so reached a total of `steps`.
  void train(CampaignTime from, CampaignTime to, const TrainingPace& pace, double steps);
  /// Records a pause for a routine checkpoint or round. If a fault undoes the work before the pause, that fault is also
  /// charged for the pause.
  void note_pause(Seconds time);

  /// Rolls back to `steps`, and books all later training as lost.
  void lose_after(double steps, Blame blame);
  /// Books as kept the stretches of training that end at or before `steps`.
  void keep_until(double steps);

 private:
  /// A stretch of training at one pace.
  struct Stretch {
    CampaignTime from;
    CampaignTime to;
    TrainingPace pace;
    double first_step;
    double last_step;
    Seconds pauses{};  // Routine pauses of this total length followed the stretch.
  };

  const WorkerConfig& config_;
  WorkerLedger ledger_;
  Seconds usual_sync_;
  double steps_ = 0;
  double shortfall_ = 0;         // Steps with a smaller batch have left out this many full steps' work.
  double interval_began_ = 0;    // The current checkpoint interval began at this step.
  Seconds trained_{};            // The worker has trained for this long in that interval.
  std::deque<Stretch> at_risk_;  // These stretches, oldest first, may still be lost.
};

}  // namespace lightcone
