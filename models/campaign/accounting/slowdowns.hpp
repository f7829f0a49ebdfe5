// This file decides which causes of faults are blamed while a worker's steps are slow.

#pragma once

#include <span>
#include <vector>

#include "campaign/accounting/blame_shares.hpp"
#include "lightcone/units.hpp"

namespace lightcone {

/// Keeps the time that each cause currently adds to one worker's step. A cause does that either by its broken parts, or
/// by keeping work away from its usual nodes. If a change gains more than its cause had added, the rest is taken off
/// the causes that add the most.
class Slowdowns {
 public:
  /// Records that a fault or repair has changed the step time by `change`.
  void note(Seconds change, Culprit culprit) { add(change, culprit, false); }

  /// Records that moves of work have changed the step time. The faults `displacing` now keep work away, and the last of
  /// them does the most harm. It takes the change, and all that the moves for other faults had added. If there is none,
  /// `otherwise` does.
  void note_moves(Seconds change, std::span<const Culprit> displacing, Blame otherwise);

  BlameShares shares() const;
  /// Returns the time that all causes add by keeping work away.
  Seconds by_moves() const;

 private:
  struct Slowdown {
    Culprit culprit;
    bool by_moves;
    Seconds time;
  };

  void add(Seconds change, Culprit culprit, bool by_moves);

  std::vector<Slowdown> slowdowns_;
};

}  // namespace lightcone
