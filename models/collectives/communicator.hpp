#pragma once

#include "collectives/group_shape.hpp"
#include "network/program.hpp"

namespace lightcone {

struct Stage;

/// Turns collectives into schedules, for some groups of equal size that run them in lockstep.
class Communicator {
 public:
  /// It adds the patterns that its schedules need to those of a channel, which other communicators may share.
  /// Where `algorithm` has no form for a collective, `auto` stands in.
  Communicator(const Fabric& fabric, std::vector<Group> groups, Algorithm algorithm, std::vector<Pattern>& patterns);

  /// `times` collectives in a row, each on a whole buffer of `size`. It need not be a whole number.
  Schedule schedule(Collective collective, Bytes size, double times = 1);

  /// As `schedule`, with sizes that may be uneven. `size` is what a rank sends on average, to itself too.
  Schedule all_to_all(Bytes size, const Skew& skew, double times = 1);

  /// How those two run a collective.
  Choice choice(Collective collective, Bytes size, const Skew& skew = {}) const;

 private:
  /// What tells two patterns apart.
  struct Key {
    Algorithm algorithm;
    std::uint32_t stage;
    bool reversed;
    Skew skew;

    friend bool operator==(const Key&, const Key&) = default;
  };

  struct Built {
    Key key;
    PatternId pattern;
    double unit;  // the share of the buffer that a weight of 1 stands for
  };

  Schedule compile(Collective collective, Bytes size, const Skew& skew, double times);
  const Built& build(Key key, const Stage& stage, bool pipelined);

  std::vector<Group> groups_;
  GroupShape shape_;
  Algorithm algorithm_;
  std::vector<Pattern>& patterns_;
  std::vector<Built> built_;
};

}  // namespace lightcone
