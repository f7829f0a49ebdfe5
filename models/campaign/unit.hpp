#pragma once

#include <algorithm>
#include <deque>

#include "campaign/roster.hpp"
#include "campaign/worker.hpp"

namespace lightcone {

/// A worker, and the crews that do its work.
struct Unit {
  const WorkerPlan& plan;
  Worker worker;
  std::vector<Roster> rosters;
  /// Dead links that traffic still takes, and until when. One between sites has no impairment.
  std::deque<std::pair<CampaignTime, std::optional<Impairment>>> unrouted;
  Blame stalled_by;

  const RecoveryPolicy& recovery() const { return plan.rules.recovery; }

  /// Of the job's GPUs, those whose replicas are there.
  double share() const {
    double gpus = 0;
    double away = 0;
    for (const Roster& roster : rosters) {
      gpus += roster.crew().gpus;
      if (roster.away() > 0)
        away += roster.crew().gpus * (static_cast<double>(roster.away()) / roster.group().job().replicas.count());
    }
    return 1 - (away / gpus);
  }

  /// Of its slowest crew.
  Seconds step_time(CampaignTime now) const {
    Seconds slowest{};
    for (const Roster& roster : rosters)
      slowest = std::max(slowest, roster.group().step_time(roster.crew().number, now));
    return slowest;
  }

  /// The earliest of a time that each roster has.
  CampaignTime first(CampaignTime (Roster::*time)() const) const {
    CampaignTime earliest = never<Nanoseconds>;
    for (const Roster& roster : rosters) earliest = std::min(earliest, (roster.*time)());
    return earliest;
  }

  void restaff(CampaignTime now) {
    for (Roster& roster : rosters) roster.restaff(now);
  }
};

}  // namespace lightcone
