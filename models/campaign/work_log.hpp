#pragma once

#include <cmath>
#include <deque>
#include <map>

#include "campaign/checkpoint_store.hpp"
#include "campaign/ledger.hpp"
#include "campaign/rules.hpp"

namespace lightcone {

/// How fast a worker trains.
struct TrainingPace {
  Seconds step;      // infinite while a path is lost
  Seconds sync{};    // that each step then waits between sites
  double share = 1;  // of its replicas that are there; steps are counted as if they had all
  Blame slowed_by;
  Blame shrunk_by;

  /// What a whole step takes.
  Seconds period() const { return (step + sync) / share; }
};

/// One worker's steps, and how far a fault would set them back. Training is booked only when its fate is known:
/// as kept once no fault can undo it, and as lost on a rollback.
class WorkLog {
 public:
  WorkLog(const Rules& rules, Ledger::Page page) : rules_(rules), page_(page), store_(rules.checkpoint) {}

  /// With the share of the step in hand.
  double steps() const { return steps_; }
  double synced_steps() const { return syncs_.back(); }

  /// The first step that ends once a whole interval has been trained since the last checkpoint, at this pace.
  double next_checkpoint(const TrainingPace& pace) const;

  /// It trained at this pace, and got to `steps`.
  void train(CampaignTime from, CampaignTime to, const TrainingPace& pace, double steps);

  /// The pause of a checkpoint has just ended.
  void checkpoint(CampaignTime now);
  /// A sync has shared its work up to `steps`.
  void sync(double steps);

  /// Writes a checkpoint of the last whole step to every tier, and returns how long that takes.
  Seconds save(CampaignTime now, Blame blame);

  void lose_step_in_hand(Blame blame) { lose_after(std::floor(steps_), blame); }

  /// Goes back to the later of the newest checkpoint that survives, and the last sync. With a quorum the others may
  /// have gone on, so it always takes their state, which has its work up to the last sync.
  void roll_back(CampaignTime now, Damage damage, Blame blame);

  /// What it takes to get the state to resume from, out of a checkpoint. None if only a peer has it.
  std::optional<Seconds> load_time() const;

  /// All work beyond `steps` is spoilt, until that is found or turns out not to be so.
  void taint(std::uint32_t id, double steps) { taints_[id] = steps; }
  std::optional<double> tainted_after(std::uint32_t id) const;
  void lift(std::uint32_t id) { taints_.erase(id); }

  /// Discards the checkpoints and syncs that a taint has reached. A rollback must follow.
  void purge(CampaignTime now, std::uint32_t id);

  /// At the end of the run, everything counts as kept.
  void close() { keep_until(steps_); }

 private:
  struct Stretch {
    CampaignTime from;
    CampaignTime to;
    TrainingPace pace;
    double first_step;
    double last_step;
  };

  void begin_interval();
  double last_sync_until(double steps) const;
  void lose_after(double steps, Blame blame);
  void keep_what_is_safe();
  void keep_until(double steps);

  const Rules& rules_;
  Ledger::Page page_;
  CheckpointStore store_;
  double steps_ = 0;
  std::vector<double> syncs_{0};  // the steps that each has shared
  double interval_began_ = 0;     // at this step,
  Seconds trained_{};             // and has run this long
  std::deque<Stretch> at_risk_;
  std::map<std::uint32_t, double> taints_;
};

}  // namespace lightcone
