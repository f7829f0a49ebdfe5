#pragma once

#include <span>
#include <vector>

#include "collectives/operation.hpp"
#include "network/program.hpp"

namespace lightcone {

/// Rings over some groups of equal size, which run in lockstep.
///
/// A ring visits all of a group's GPUs in a scale-up domain, and then crosses to the next domain once. There is one
/// ring for each NIC that the group has in every domain. Ring c enters and leaves through the c-th, and so keeps to
/// its rail. On a torus each runs both ways round.
class Ring {
 public:
  Ring(const Fabric& fabric, std::span<const Group> groups);

  /// One step: every rank sends one chunk on in every ring.
  const Pattern& pattern() const { return pattern_; }

  /// `times` collectives in a row, each on a whole buffer of `size`. It refers to the pattern as number 0.
  Schedule schedule(Collective collective, Bytes size, double times = 1) const;

 private:
  Pattern pattern_;
  std::uint32_t ranks_;
  std::uint32_t rings_;
  Seconds launch_;
};

/// The same schedule with every step as a phase of its own.
Schedule unfolded(const Schedule& schedule);

}  // namespace lightcone
