#pragma once

#include "campaign/work_log.hpp"

namespace lightcone {

/// Crews that train, stop and roll back together: one under DiLoCo, and otherwise all. Between two events a
/// worker advances in closed form. Job control tells it of everything that involves nodes, links or other workers.
class Worker {
 public:
  enum class State : std::uint8_t {
    training,
    checkpointing,
    awaiting_peers,
    syncing,
    done,
    // Held up while its replicas change:
    noticing,
    reconfiguring,
    // In recovery:
    saving,
    detecting,
    awaiting_nodes,
    restarting,
  };

  /// A synchronous job waits for `each_sync` in every step.
  Worker(const Rules& rules, Ledger::Page page, Seconds each_sync);

  State state() const { return state_; }
  double steps() const { return log_.steps(); }
  double steps_at(CampaignTime now);
  Seconds healthy_step() const { return rules_.healthy_step; }
  bool is_recovering() const { return state_ >= State::saving; }
  bool is_stalled() const { return std::isinf(pace_.step.count()); }

  /// False while it holds no nodes, so that neither faults nor the fabric concern it.
  bool is_placed() const { return state_ < State::saving || state_ == State::restarting; }

  /// When the present state ends by itself, and when a lost path becomes fatal.
  CampaignTime deadline() const { return deadline_; }
  CampaignTime timeout() const { return timeout_; }

  /// What last held it up, since the last sync.
  Blame blame() const { return blame_ ? blame_ : pace_.slowed_by; }

  /// Moves on from a state whose deadline has come.
  void expire();

  /// If the step has become longer, `blame` is for that.
  void set_step_time(CampaignTime now, Seconds step_time, Blame blame);
  void set_sync_time(CampaignTime now, Seconds each_sync);
  void set_share(CampaignTime now, double share, Blame blame);

  /// Stops, and rolls back. It is found after `detect`.
  void crash(CampaignTime now, Damage damage, Seconds detect, Blame blame);

  /// A fault while it holds no nodes may still destroy checkpoints.
  void suffer(CampaignTime now, Damage damage);

  /// Writes a checkpoint, and gives up its nodes. The `damage` then spares at least its safest tier.
  void stop_in_order(CampaignTime now, Damage damage, Blame blame);

  /// Loses the step in hand, and goes on after `detect` and a reconfiguration.
  void shrink(CampaignTime now, Seconds detect, Blame blame);
  void reconfigure(CampaignTime now) { enter(now, State::reconfiguring, rules_.recovery.reconfigure); }

  /// The others have gone on without it. It loses its work since the last sync, and needs their state but no restart.
  void strand(CampaignTime now, Blame blame);
  /// Before a restart, with what a peer's state takes to come. False if it needs that, and it cannot.
  bool find_state(Seconds fetch);
  bool lacks_peer() const { return std::isinf(load_.count()); }
  /// It can begin once its nodes are `ready`.
  void restart(CampaignTime now, CampaignTime ready, Seconds step_time);
  bool is_fetching() const { return state_ == State::restarting && fetches_; }
  /// The rest of the fetch goes at its new rate. If no way is left, it waits for one and then fetches all again.
  void set_fetch_time(CampaignTime now, Seconds fetch, Blame blame);

  /// For the next sync. It trains on for the overlap, and then waits until that is over.
  bool has_offered() const { return offer_.has_value(); }
  bool is_in_transfer() const { return in_transfer_; }

  /// With what it has offered, or else with all its whole steps. If it has waited for longer than is `usual`, that
  /// was because of `blame`.
  void begin_sync(CampaignTime now, Seconds usual, Blame blame);
  /// It waits for peers that the long haul has cut off.
  void blame_wait(Blame blame) {
    if (state_ == State::awaiting_peers) blame_ = blame;
  }
  void abort_sync(CampaignTime now);

  /// Its next offer comes `stride` steps after this one.
  void end_sync(CampaignTime now, double stride);

  /// Its own work is spoilt from `now`, or else that after the next sync.
  void taint(CampaignTime now, std::uint32_t id, bool own);

  bool is_spoilt(CampaignTime now, std::uint32_t id);
  void lift(std::uint32_t id) { log_.lift(id); }

  /// Forgets a taint that has been found. True if it had reached this worker, which must then crash.
  bool purge(CampaignTime now, std::uint32_t id, bool own);

  void close(CampaignTime now);

 private:
  double next_offer() const { return log_.synced_steps() + stride_; }
  std::optional<double> target() const { return rules_.sync.quorum ? std::nullopt : rules_.target_steps; }
  void book_until(CampaignTime now);
  void enter(CampaignTime now, State state, Seconds length = forever<Nanoseconds>);
  void interrupt(CampaignTime now, State state, Blame blame);
  void proceed(CampaignTime now);
  void train(CampaignTime now);

  const Rules& rules_;
  Ledger::Page page_;
  WorkLog log_;
  State state_ = State::training;
  CampaignTime booked_{};
  CampaignTime deadline_{};
  CampaignTime timeout_ = never<Nanoseconds>;
  TrainingPace pace_;
  Seconds unstalled_step_;
  Blame blame_;
  Damage after_saving_ = Damage::software;
  std::optional<CampaignTime> set_up_;  // from when its processes run, if it lacks only a peer's state
  Seconds load_{};                      // of the state for its next restart,
  bool fetches_ = false;                // which comes from a peer
  double stride_;
  std::optional<double> offer_;
  double barrier_ = 0;  // the step at which it waits for the sync of its offer
  bool in_transfer_ = false;
  double goal_ = 0;  // the step at which training next pauses
  double checkpoint_step_ = 0;
};

}  // namespace lightcone
