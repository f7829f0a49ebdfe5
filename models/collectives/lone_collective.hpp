#pragma once

#include "collectives/operation.hpp"
#include "network/program.hpp"
#include "scale_across/long_haul.hpp"

namespace lightcone {

/// One collective, and nothing else.
struct LoneCollective {
  Collective collective;
  Bytes size;
  Algorithm algorithm = Algorithm::automatic;
  Skew skew;
  bool unfolded = false;  // every step is a phase of its own
};

struct LoneProgram {
  Program program;
  Choice choice;
};

/// For a group in one site.
LoneProgram lone_program(const Fabric& fabric, const Group& group, const LoneCollective& lone);

/// For a group in several sites, with even sizes. Each site runs its part by `lone.algorithm`, and the sites form a
/// ring. The program's duration holds the ring's closed form.
LoneProgram lone_program(const Fabric& fabric, const Group& group, const LoneCollective& lone,
                         const LongHaul& long_haul);

}  // namespace lightcone
