#pragma once

#include <deque>
#include <vector>

#include "campaign/step_model.hpp"
#include "campaign/worker.hpp"

namespace lightcone {

struct Fault {
  Impairment impairment;
  std::uint32_t cause;
  bool counts = true;  // false for an outage that the repair of another fault needs
};

/// Runs the job of one replica through its faults and repairs, which it must get in order of time.
class JobControl {
 public:
  JobControl(const Rules& rules, ClusterState state, StepModel& step_model, std::size_t causes, bool keeps_incidents);

  /// Lets the workers run until `time`, or until they have reached their target.
  void advance_to(CampaignTime time);
  bool is_finished() const { return finished_; }

  /// These take effect at the time that it has advanced to.
  void fail(const Fault& fault);
  void repair(const Fault& fault);

  ReplicaResult close();

 private:
  /// A worker, and its sites.
  struct Unit {
    Worker worker;
    std::uint32_t first_site;
    std::uint32_t end_site;
    std::uint32_t blamed = 0;  // the cause of its stop, or else of the last fault in its network
  };

  Unit& unit_at(Part part);
  void set_clock(CampaignTime time);
  void expire(Unit& unit);
  void stop(Unit& unit);
  void try_restart(Unit& unit);
  Seconds step_time(const Unit& unit);
  bool all_are(Worker::State state) const;
  void log(Incident::Kind kind, std::uint32_t cause, Part target);

  const Rules& rules_;
  ClusterState state_;
  StepModel& step_model_;
  bool keeps_incidents_;
  Ledger ledger_;
  std::deque<Unit> units_;
  std::vector<Seconds> site_steps_;
  CampaignTime now_{};
  bool finished_ = false;
  ReplicaResult result_;
};

}  // namespace lightcone
