#pragma once

#include <deque>

#include "campaign/ledger.hpp"
#include "campaign/rules.hpp"

namespace lightcone {

/// One worker's steps, and how far a fault would set them back. Training is booked only when its fate is known:
/// as kept once a checkpoint or a sync covers it, and as lost on a rollback.
class WorkLog {
 public:
  WorkLog(const Rules& rules, Ledger& ledger) : rules_(rules), ledger_(ledger) {}

  /// With the share of the step in hand.
  double steps() const { return steps_; }
  double synced_steps() const { return synced_; }

  /// The first step that ends once a whole interval has been trained since the last checkpoint, at this pace.
  double next_checkpoint(Seconds step_time) const;

  /// It trained at this pace, and got to `steps`.
  void train(CampaignTime from, CampaignTime to, Seconds step_time, double steps);

  /// The pause of a checkpoint has just ended.
  void checkpoint(CampaignTime now);
  void sync();

  /// Goes back to the later of the usable checkpoint and the last sync.
  void roll_back(CampaignTime now);

  /// True if the state to resume from is only with the peers.
  bool must_fetch() const { return synced_ > saved_; }

  /// At the end of the run, everything counts as kept.
  void close() { keep_until(steps_); }

 private:
  struct Stretch {
    CampaignTime from;
    CampaignTime to;
    Seconds step_time;
    double steps;  // at its end
  };

  struct Checkpoint {
    double steps;
    CampaignTime usable;
  };

  void finish_writing(CampaignTime now);
  void keep_until(double steps);

  const Rules& rules_;
  Ledger& ledger_;
  double steps_ = 0;
  double saved_ = 0;
  double synced_ = 0;
  double interval_began_ = 0;  // at this step,
  Seconds trained_{};          // and has run this long
  std::deque<Stretch> at_risk_;
  std::deque<Checkpoint> writing_;
};

}  // namespace lightcone
