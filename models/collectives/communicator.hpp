#pragma once

#include <optional>

#include "collectives/operation.hpp"
#include "network/program.hpp"

namespace lightcone {

/// Turns collectives into schedules, for some groups of equal size that run them in lockstep.
class Communicator {
 public:
  /// It adds the patterns that its schedules need to those of a channel, which other communicators may share.
  Communicator(const Fabric& fabric, std::vector<Group> groups, Algorithm algorithm, std::vector<Pattern>& patterns);

  /// `times` collectives in a row, each on a whole buffer of `size`. It need not be a whole number.
  Schedule schedule(Collective collective, Bytes size, double times = 1);

  /// As `schedule`, with sizes that may be uneven. `size` is what a rank sends on average, to itself too.
  Schedule all_to_all(Bytes size, const Skew& skew, double times = 1);

 private:
  const Fabric& fabric_;
  std::vector<Group> groups_;
  std::vector<Pattern>& patterns_;
  std::optional<PatternId> ring_;
  std::optional<PatternId> pairs_;
};

}  // namespace lightcone
