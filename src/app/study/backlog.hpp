// Works out which replicas a study still needs, and which of them to run next.

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "study/decision/entrants.hpp"
#include "study/shard.hpp"
#include "study/study_folder.hpp"

namespace lightcone {

struct Task {
  std::uint32_t point;
  std::uint32_t replica;
  /// Without this, the replica makes no audit and keeps no event log.
  bool details;
};

/// The replicas that a study wants and its folder lacks.
class Backlog {
 public:
  Backlog(const Plan& plan, const StudyFolder& folder, Shard shard = {});

  /// Returns how many replicas a point needs, as far as the folder shows. A precision is tested only at fixed counts,
  /// so that where a point stops does not depend on how it was run.
  std::uint32_t wanted(std::uint32_t point) const { return goals_[point].wanted; }

  /// Tells whether the point's first replicas need their audits and event logs. Those would cost a decision several
  /// times its race, so one among many designs needs them only of the designs that its answer names.
  bool wants_details(std::uint32_t point) const { return goals_[point].details; }

  /// Call it once the folder has more of this point.
  void update(std::uint32_t point);

  /// Moves a decision on to the first round of its race that the folder lacks, or to its end. Shards divide the first
  /// round. No shard can wait for another, so all that find that round whole run whatever the later ones lack.
  void next_round();

  /// Returns what a decision knows of a point.
  const Entrant& entrant(std::uint32_t point) const { return entrants_->all()[point]; }

  /// Tells whether any of this shard's replicas is missing.
  bool lacks_any(std::uint32_t point) const;

  /// Returns some missing replicas of a family, all of one routing, or none if it is done. To keep its `concurrency`
  /// busy, a study with a precision may run further than it turns out to need. In the later rounds of a decision,
  /// shards get different slices of what is missing.
  std::vector<Task> next_wave(const std::vector<std::uint32_t>& family, std::size_t concurrency) const;

  struct Tally {
    std::size_t done = 0;
    std::size_t wanted = 0;
  };

  Tally tally(std::uint32_t point) const;

 private:
  struct Goal {
    std::uint32_t tested = 0;  // the count at which the precision last fell short
    std::uint32_t wanted = 0;
    bool is_final = false;
    bool details = true;
  };

  std::uint32_t next_test(std::uint32_t count) const;
  bool is_precise(std::uint32_t point, std::uint32_t count) const;
  bool owns(std::uint32_t point, std::uint32_t replica) const;
  bool lacks(std::uint32_t point, std::uint32_t replica) const;

  const Plan& plan_;
  const StudyFolder& folder_;
  Shard shard_;
  bool is_past_first_round_ = false;
  std::vector<Goal> goals_;
  std::optional<Entrants> entrants_;
};

}  // namespace lightcone
