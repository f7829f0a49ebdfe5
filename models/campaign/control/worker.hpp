// Defines the state machine of one worker, which trains, takes checkpoints, waits for syncs and recovers from faults.
#pragma once

#include <algorithm>
#include <cstdint>
#include "campaign/accounting/slowdowns.hpp"
#include "campaign/accounting/work_log.hpp"

namespace lightcone {

/// Says how long a restarting worker needs to load its weights and optimizer's state, as things stand.
struct StateLoad {
  /// This is infinite if the long haul leads to no copy of the state.
  Seconds time = endless;
  /// The time that it would take with a healthy long haul.
  Seconds usual = endless;
  Blame delayed_by;
  bool from_peer = false;
};

/// A worker is the GPUs that train, stop and roll back together. Between two events it advances in closed form, and
/// books its time in the ledger. JobControl tells it of everything that involves nodes, links or other workers.
class Worker {
 public:
  enum class State : std::uint8_t {
    training,
    checkpointing,
    awaiting_peers,
    syncing,
    done,
    // In these states an elastic worker is held up, while it drops model copies or takes them back.
    noticing,
    reconfiguring,
    // In these states the worker is in recovery, and it passes through them in this order.
    saving,
    detecting,
    awaiting_nodes,
    restarting,
    loading,
  };

  /// `each_sync` is what every step waits for the sync, which is zero unless the sync is a part of the step.
  Worker(const WorkerConfig& config, WorkerLedger ledger, Seconds each_sync);

  State state() const { return state_; }
  double steps() const { return log_.steps(); }
  /// Returns its steps, each weighted by its share of the full batch.
  double work() const { return log_.work(); }
  double steps_at(CampaignTime now);
  const HeldState& held() const { return held_; }
  Seconds healthy_step() const { return config_.healthy_step; }
  bool is_recovering() const { return state_ >= State::saving; }
  bool is_stalled() const { return std::isinf(pace_.step.count()); }

  /// Returns false while it holds no nodes, so that neither faults nor the fabric concern it.
  bool is_placed() const { return state_ < State::saving || state_ >= State::restarting; }

  /// Returns when the present state ends by itself.
  CampaignTime deadline() const { return deadline_; }
  /// Returns when a stall will have lasted so long that the transport gives up.
  CampaignTime timeout() const { return timeout_; }

  /// Returns how long it would take to reach its target at the present pace, which is for ever if it has none.
  Seconds time_to_target(CampaignTime now) const;
  /// Returns how much of its time a planned stop would cost now. In a restart, that is the part already done, and at
  /// least a tenth of it, since nobody would begin again to save less.
  Seconds cost_of_stop(CampaignTime now) const;

  /// Returns the fault that last held it up since the last sync, or else the one that still keeps it small or slow.
  Blame blame() const;
  /// Returns the fault that adds the most to its step.
  Blame slowed_by() const { return pace_.slowed_by.largest(); }
  /// Returns how much of its step is put down to work that is away from its usual nodes.
  Seconds slowdown_by_moves() const { return slowdowns_.by_moves(); }

  /// Makes it keep up with other workers while some of its nodes have yet to arrive, by taking steps of a smaller
  /// batch. Its count of steps then no longer says when the job has reached its target.
  void grow_with_deliveries() { grows_ = true; }
  /// Returns true if it is done once it has taken the target's steps. Otherwise it goes on until JobControl ends the
  /// run.
  bool counts_to_target() const { return config_.sync->keeps_workers_in_step() && !grows_; }

  /// Moves on from a state whose deadline has come.
  void expire();

  // In each of these, `blame` names the fault that caused the change.
  void set_step_time(CampaignTime now, Seconds step_time, Blame blame);
  void set_sync_time(CampaignTime now, Seconds each_sync, Blame blame);
  /// Of all its model copies, `share` are at work and `delivered` do not wait for a delivery.
  void set_share(CampaignTime now, double share, double delivered, BlameShares blames);
  void set_boost(CampaignTime now, double boost);
  /// Blames the change to this step time on the faults that keep work away from its usual nodes. See `Slowdowns`.
  void note_moves(CampaignTime now, Seconds step_time, std::span<const Culprit> displacing);
  /// Says what it waits for while it cannot restart, and why.
  void await(CampaignTime now, Spent account, Blame blame);

  /// Stops at once, and rolls back. Recovery begins after the time `detect`.
  void crash(CampaignTime now, const Loss& loss, Seconds detect, Blame blame);
  /// Loses the checkpoints that a fault destroys, without being stopped anew by that fault.
  void suffer(CampaignTime now, const Loss& loss, Blame blame);
  /// Goes back to the state after this many rounds, because no worker holds a later one any more.
  void fall_back(CampaignTime now, std::uint64_t rounds, Blame blame);

  /// Writes a checkpoint, and gives up its nodes. The `damage` then spares at least its safest tier.
  void stop_in_order(CampaignTime now, Damage damage, Blame blame);

  /// Loses the step in hand, and goes on after `detect` and a reconfiguration.
  void shrink(CampaignTime now, Seconds detect, Blame blame);
  /// Pauses to take back the model copies that `blame` had made it drop.
  void grow(CampaignTime now, Blame blame);

  /// Restarts for the time `length`, once its nodes are `ready`. It then waits for a call of `load`.
  void restart(CampaignTime now, CampaignTime ready, Seconds length, Seconds step_time);
  /// Loads the rest of its state at a new rate. If no path to the state is left, it waits for one and then loads all
  /// again.
  void load(CampaignTime now, const StateLoad& load);

  /// Returns the step up to which it has offered its work to the next round, if it has. After an offer it trains on for
  /// the overlap steps, and then waits until the round is over.
  std::optional<double> offer() const { return offer_; }
  double steps_to_offer() const { return steps_to_offer_; }
  bool is_in_transfer() const { return in_transfer_; }

  /// Sets how long it would wait in its coming round even with no faults. That time is blamed on no fault.
  void expect_waits(Seconds for_peers, Seconds for_transfer);
  /// Names the fault that causes any longer wait from now on.
  void blame_wait(CampaignTime now, Blame blame);

  /// Joins a round with the work that it has offered, or else with all its whole steps.
  void begin_sync(CampaignTime now);
  void abort_sync(CampaignTime now);
  void end_sync(CampaignTime now);
  /// A round has ended without this worker. If it was `cut_off`, it needs the others' state, but no restart.
  void miss_sync(CampaignTime now, Blame cut_off);

  // `SyncRounds::hold_quiet_rounds` uses the following in place of events. Training is booked only where it must be.
  /// Returns when it next has an event that is not one of a round. That is the start of the run if it is not quiet.
  CampaignTime quiet_until() const;
  CampaignTime offer_time() const { return time_of_step(next_offer()); }

  /// Returns the steps that it gives to a round: those of its offer, or else all its whole steps.
  double steps_given_at(CampaignTime begin, bool has_offered) const {
    return has_offered ? next_offer()
                       : static_cast<double>(static_cast<std::int64_t>(steps() + (Seconds(begin - booked_) / period_)));
  }
  /// Returns true if it runs out of overlap steps before the `end` of a round to which it has `given` these steps.
  bool waits_until(CampaignTime end, double given) const { return time_of_step(given + overlap_steps_) < end; }
  void wait_for_round(CampaignTime end, double given, Blame blame);
  /// Returns when it offers its work to the next round, which is `steps_to_next` after the steps `given` to this one.
  CampaignTime give_to_quiet_round(CampaignTime end, double given, double steps_to_next) {
    goal_ = given + overlap_steps_;
    if (checkpoint_step_ < goal_) book_until(end);
    held_.give(given);
    blame_.reset();
    steps_to_offer_ = steps_to_next;
    return time_of_step(given + steps_to_next);
  }
  /// Must be called for every worker, including those in recovery, after this many quiet rounds.
  void end_quiet_rounds(std::uint64_t rounds);

  /// Records whether it runs on the corrupting part `id` from `now` on. Work that is spoilt already stays so.
  void taint(CampaignTime now, std::uint32_t id, bool runs_on_it);
  void taint_rounds(std::uint32_t id) { held_.taint_rounds(id); }
  bool is_spoilt(CampaignTime now, std::uint32_t id) { return held_.is_spoilt(id, steps_at(now)); }
  /// Forgets a corruption that has been detected. Returns true if that had reached this worker, which must then crash.
  bool purge(CampaignTime now, std::uint32_t id) { return held_.purge(now, id, steps_at(now)); }

  /// Ends the run. All work that it has not lost counts as kept.
  void close(CampaignTime now);

 private:
  double next_offer() const { return held_.last_given() + steps_to_offer_; }
  std::optional<double> target() const { return counts_to_target() ? config_.target_steps : std::nullopt; }
  bool is_waiting() const { return state_ >= State::awaiting_peers && state_ <= State::done; }
  /// Returns when it reaches a step, if it trains on at its present pace.
  CampaignTime time_of_step(double step) const { return after(booked_, (step - steps()) * period_); }
  void book_until(CampaignTime now);
  void book_wait(CampaignTime now);
  void book_load(CampaignTime now) const;
  void book_pause(Spent account, CampaignTime now, double share, Blame blame) const;
  void book_loss(Spent account, CampaignTime now, double share, Blame blame) const;
  void enter(CampaignTime now, State state, Seconds length = forever<Nanoseconds>);
  void interrupt(CampaignTime now, State state, Blame blame);
  void roll_back(Blame blame);
  void resume();
  void proceed(CampaignTime now);
  // These are in worker_training.cpp.
  void train(CampaignTime now);
  void aim();
  double next_pause() const;
  void book_training(CampaignTime now, double steps);

  const WorkerConfig& config_;
  WorkerLedger ledger_;
  WorkLog log_;
  HeldState held_;
  State state_ = State::training;
  /// Its time is in the ledger up to here.
  CampaignTime booked_{};
  CampaignTime deadline_{};
  CampaignTime timeout_ = never<Nanoseconds>;
  TrainingPace pace_;
  /// This is `pace_.period()` while it trains.
  Seconds period_{};
  Seconds unstalled_step_;
  /// This share of its model copies does not wait for a delivery.
  double delivered_ = 1;
  /// The length of its latest restart.
  Seconds restart_{};
  Slowdowns slowdowns_;
  Blame blame_;
  Spent awaited_ = Spent::no_nodes;
  Damage after_saving_ = Damage::software;
  StateLoad load_;
  /// The steps from its last offer to the next.
  double steps_to_offer_;
  double overlap_steps_;
  std::optional<double> offer_;
  /// The step at which it waits for the round that takes its offer.
  double barrier_ = 0;
  bool in_transfer_ = false;
  bool grows_ = false;
  /// What is left in this round of the wait that it would have even with no faults.
  Seconds routine_wait_{};
  /// What is added to that wait when the transfer begins.
  Seconds routine_transfer_{};
  Blame kept_waiting_by_;
  /// The step at which training next pauses.
  double goal_ = 0;
  double checkpoint_step_ = 0;
};

}  // namespace lightcone
