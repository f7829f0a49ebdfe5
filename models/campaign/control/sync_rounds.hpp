// Runs the syncs between the workers of one replica, and chooses where a restarting worker gets its state.
#pragma once

#include <algorithm>
#include "campaign/control/live_long_haul.hpp"
#include "campaign/control/worker.hpp"

namespace lightcone {

/// If the sync is a part of every step, this only gives its time and counts its traffic. Otherwise it runs one round at
/// a time.
///
/// Each worker offers its work at a step of its own. A round begins once all have, or once as many as the sync method
/// awaits have and its grace time is over. Every worker that is not in recovery then gives what it has. Where the long
/// haul is cut in pieces, only the piece with the most such workers holds rounds.
class SyncRounds {
 public:
  /// With `every_event`, it holds no quiet rounds.
  SyncRounds(const SyncPlan& plan, bool every_event)
      : plan_(plan),
        long_haul_(plan),
        has_quiet_rounds_(!every_event && plan.method().splits_job() && plan.method().schedule().overlap_steps > 0) {}

  /// Adds the next worker, in the order of the sync plan. `state` is the size of its weights and optimizer's state, if
  /// that is known.
  void add(Worker& worker, std::optional<Bytes> state);
  /// Must be called once all workers have been added.
  void start();
  /// Sets how many workers have no nodes yet. No round waits for those.
  void set_absent(std::uint32_t workers) { absent_ = workers; }

  /// Returns how long a step of this length waits for the sync within it. That is infinite if sites are cut off, and
  /// zero if the sync is not a part of the step.
  Seconds each_step(Seconds step);
  /// Counts the traffic of the syncs within the steps, up to this step.
  void count_steps(double steps);
  /// Ends that count at the job's last step. The traffic of steps that were rolled back does not count.
  void keep_steps(double steps);

  /// Returns when the grace time or the transfer ends.
  CampaignTime deadline() const { return deadline_; }
  /// Begins or completes a round at its deadline. Returns true if it completes one, after which the caller must
  /// `review`.
  bool expire();
  /// Returns true if `hold_quiet_rounds` may be called: workers train on during rounds, and none is under way.
  bool may_be_quiet() const { return has_quiet_rounds_ && deadline_ == never<Nanoseconds>; }
  /// Holds the rounds that end before `until`, for as long as they are **quiet**: each worker trains or is in recovery,
  /// and none has an event but those of the rounds. The caller must have none before `until` either. The outcome is
  /// what the rounds' events would give, at a small part of their cost. Returns true if it has held any.
  bool hold_quiet_rounds(CampaignTime now, CampaignTime until);
  /// Must be called after any change to the workers or their copies of the state. `blame` names the fault that caused
  /// it.
  void review(CampaignTime now, Blame blame);
  /// A worker is about to stop. If it is in a transfer, that must be repeated.
  void lose(CampaignTime now, const Worker& worker);

  bool cuts_traffic(const Outage& outage) { return long_haul_.cuts(outage, long_haul_.round(plan_.worker_sites())); }
  /// A transfer goes on at its new rate after `reroute`, or is repeated once its workers are joined again.
  void change_long_haul(CampaignTime now, const Outage& outage, bool begins, Seconds reroute, Culprit culprit);
  LiveLongHaul& long_haul() { return long_haul_; }
  /// Returns how many times as long a whole `state` takes to fetch as the payload. One of unknown size takes as long.
  double payloads_in(std::optional<Bytes> state) const;

 private:
  struct Member {
    Worker* worker;
    std::uint32_t site;
    /// The size of its whole state, as a multiple of the payload.
    double payloads;
    /// The outage, if any, that has cut it off from the latest round that began.
    Blame cut_off;
  };

  struct QuietWorker {
    Worker* worker;
    CampaignTime offers_at;
    /// It gives its steps up to this one to the round in hand.
    double gives = 0;
  };

  std::uint32_t offers_needed() const { return std::max(1U, std::min(quorum_, size32(members_) - absent_)); }
  void settle_state(CampaignTime now, Blame blame);
  StateLoad load_for(const Member& own);
  void consider_round(CampaignTime now);
  Blame find_culprit();
  void expect_waits(Worker& worker) const;
  std::uint32_t leading_site();
  void begin(CampaignTime now);
  void complete(CampaignTime now);
  void abort(CampaignTime now);
  Seconds transfer_time();

  // These are in sync_rounds_quiet.cpp.
  CampaignTime gather_quiet_workers();
  CampaignTime next_quiet_begin(CampaignTime now) const;
  /// Returns false, and does nothing, if the round turns out to need its events.
  bool hold_quiet_round(CampaignTime begin, CampaignTime end);
  void find_quiet_culprit(CampaignTime begin);

  const SyncPlan& plan_;
  LiveLongHaul long_haul_;
  bool has_quiet_rounds_;
  std::vector<Member> members_;
  /// A round needs the offers of this many workers.
  std::uint32_t quorum_ = 0;
  std::uint32_t absent_ = 0;
  /// The step of the slowest worker, whose last step a round overlaps.
  Seconds step_{};
  /// The step of the worker that completes the quorum when there are no faults.
  Seconds quorum_step_{};
  Seconds grace_{};
  /// Each worker waits this long for the transfer of a round when there are no faults.
  Seconds usual_transfer_wait_{};
  CampaignTime deadline_ = never<Nanoseconds>;
  /// The sites of the workers in the round that is under way. It is empty between rounds.
  std::vector<std::uint32_t> transferring_;
  /// The time of that round's whole transfer, at its present rate.
  Seconds length_{};
  /// The fault that last held up a round.
  Blame culprit_;
  double counted_steps_ = 0;
  /// The workers that take part in the present run of quiet rounds, and their sites.
  std::vector<QuietWorker> quiet_;
  std::vector<std::uint32_t> quiet_sites_;
};

}  // namespace lightcone
