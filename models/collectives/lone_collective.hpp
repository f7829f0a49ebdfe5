#pragma once

#include <functional>

#include "collectives/operation.hpp"
#include "network/program.hpp"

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

/// What it takes for each site to send so much to the next.
using Hop = std::function<Seconds(Bytes)>;

/// For a group in several sites, with even sizes. Each site runs its part by `lone.algorithm`, and the sites form a
/// ring. The program's duration holds the ring's closed form.
LoneProgram lone_program(const Fabric& fabric, const Group& group, const LoneCollective& lone, const Hop& hop);

}  // namespace lightcone
