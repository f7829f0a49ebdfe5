#pragma once

#include <cmath>

#include "campaign/work_log.hpp"

namespace lightcone {

/// Sites that train, stop and roll back together: one site under DiLoCo, and otherwise all. Between two events a
/// worker advances in closed form. Job control tells it of everything that involves nodes, links or other workers.
class Worker {
 public:
  enum class State : std::uint8_t {
    training,
    checkpointing,
    awaiting_peers,
    syncing,
    done,
    // In recovery:
    detecting,
    awaiting_nodes,
    restarting,
  };

  Worker(const Rules& rules, Ledger& ledger);

  State state() const { return state_; }
  double steps() const { return log_.steps(); }
  bool is_recovering() const { return state_ >= State::detecting; }

  /// False while it holds no nodes, so that neither faults nor the fabric concern it.
  bool is_placed() const { return state_ != State::detecting && state_ != State::awaiting_nodes; }

  /// When the present state ends by itself, and when a lost path becomes fatal.
  CampaignTime deadline() const { return deadline_; }
  CampaignTime timeout() const { return timeout_; }

  /// Moves on from a state whose deadline has come.
  void expire();

  /// Infinite if a path is lost.
  void set_step_time(CampaignTime now, Seconds step_time);

  void crash(CampaignTime now);
  void restart(CampaignTime now, Seconds step_time);
  void begin_sync(CampaignTime now) { enter(now, State::syncing, rules_.sync.all_reduce); }
  void abort_sync(CampaignTime now) { enter(now, State::awaiting_peers); }
  void close(CampaignTime now);

 private:
  bool is_stalled() const { return std::isinf(step_time_.count()); }
  double next_sync() const;
  void book_until(CampaignTime now);
  void enter(CampaignTime now, State state, Seconds length = forever<Nanoseconds>);
  void proceed(CampaignTime now);
  void train(CampaignTime now);

  const Rules& rules_;
  Ledger& ledger_;
  WorkLog log_;
  State state_ = State::training;
  CampaignTime booked_{};
  CampaignTime deadline_{};
  CampaignTime timeout_ = never<Nanoseconds>;
  Seconds step_time_;
  double goal_ = 0;  // the step at which training next pauses
  double checkpoint_step_ = 0;
};

}  // namespace lightcone
