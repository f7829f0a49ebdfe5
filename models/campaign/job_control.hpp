#pragma once

#include <deque>

#include "campaign/roster.hpp"
#include "campaign/step_model.hpp"
#include "campaign/sync_rounds.hpp"

namespace lightcone {

/// Runs the job of one replica through its faults and repairs, which it must get in order of time.
class JobControl {
 public:
  JobControl(const Rules& rules, const Fabric& fabric, const Job& job, StepModel& step_model, Ledger& ledger);

  /// Lets the workers run until `time`, or until they have reached their target.
  void advance_to(CampaignTime time);
  bool is_finished() const { return finished_; }

  // These take effect at the time that it has advanced to.

  void fail(const Fault& fault);
  void repair(const Fault& fault);

  /// A part begins to spoil the job's state, if the job runs on it.
  void taint(std::uint32_t id, Part part);

  /// That is found out, and the part taken down.
  void reveal(std::uint32_t id, const Fault& fault);

  /// The job leaves a slow GPU or node once there is a spare, and keeps off it until it is `pardon`ed.
  void evict(const Fault& fault);
  void pardon(const Fault& fault);

  ReplicaResult close();

 private:
  /// A worker, and its sites.
  struct Unit {
    Worker worker;
    Roster roster;
    std::uint32_t first_site;
    std::uint32_t end_site;
    std::deque<std::pair<CampaignTime, Impairment>> unrouted;  // dead links that traffic still takes, and until when
    Blame stalled_by;
  };

  Unit& unit_at(Part part);
  CampaignTime next_of(const Unit& unit) const;
  void act(Unit& unit);
  void set_clock(CampaignTime time);
  void expire(Unit& unit);
  void halt(Unit& unit, const Fault& fault);
  void stop(Unit& unit, Damage damage, Seconds detect, Blame blame);
  bool shrink(Unit& unit, Seconds detect, Blame blame, std::optional<NodeId> evicted = std::nullopt);
  void try_evictions();
  void update_taints();
  void interrupt(Unit& unit);
  void try_restart(Unit& unit);
  void update_pace(Unit& unit, Blame blame);
  Seconds step_time(const Unit& unit);
  double mean_steps() const;

  const Rules& rules_;
  ClusterState state_;
  StepModel& step_model_;
  Ledger& ledger_;
  std::deque<Unit> units_;
  std::optional<SyncRounds> rounds_;
  std::vector<Seconds> site_steps_;
  std::map<std::uint32_t, Part> corrupting_;  // and not yet found
  std::vector<Fault> evictions_;              // that wait for a spare
  CampaignTime now_{};
  bool finished_ = false;
};

}  // namespace lightcone
