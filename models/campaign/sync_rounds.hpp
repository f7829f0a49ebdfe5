#pragma once

#include "campaign/worker.hpp"

namespace lightcone {

/// The syncs between workers under the DiLoCo methods, one round at a time.
///
/// Each worker offers its work at a step of its own. A round begins once all have; or with a quorum, once that many
/// have and the grace time is over, when every worker that is not in recovery gives what it has.
class SyncRounds {
 public:
  SyncRounds(const SyncPlan& plan, std::vector<Worker*> workers) : plan_(plan), workers_(std::move(workers)) {}

  /// When the grace time or the transfer ends.
  CampaignTime deadline() const { return deadline_; }

  /// Begins or completes a round. True if it completes one.
  bool expire();

  /// After any change to the workers. `blame` is for what held up the one that changed.
  void review(CampaignTime now, Blame blame);

  /// A worker is about to stop. If it is in a transfer, that must be repeated.
  void lose(CampaignTime now, const Worker& worker);

  std::uint64_t completed() const { return completed_; }

 private:
  void begin(CampaignTime now, Blame blame);

  const SyncPlan& plan_;
  std::vector<Worker*> workers_;
  CampaignTime deadline_ = never<Nanoseconds>;
  bool transferring_ = false;
  Blame blame_;  // of the worker that made the quorum
  std::uint64_t completed_ = 0;
};

}  // namespace lightcone
