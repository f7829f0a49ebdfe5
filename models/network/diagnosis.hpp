#pragma once

#include <string>

#include "network/program.hpp"

/// Words for why a program cannot finish on a damaged fabric.
namespace lightcone {

/// Of the GPU that does a home GPU's work.
std::string name_of_host(GpuId home, const Router& router);

std::string describe_lost_path(const Program& program, PatternId id, const Router& router);

/// For when no transfer is stuck: a dead GPU of the `running` actors, or else the limit of the clock.
std::string describe_stalled_compute(const Program& program, IdRange<ActorId> running, const Router& router);

}  // namespace lightcone
