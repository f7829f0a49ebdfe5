#pragma once

#include "collectives/ring.hpp"

namespace lightcone {

/// A program in which a group runs one collective, and nothing else happens.
inline Program lone_collective(const Fabric& fabric, const Group& group, Collective collective, Bytes size,
                               bool fold = true) {
  const Ring ring(fabric, {&group, 1});
  const Schedule schedule = ring.schedule(collective, size);
  Program program;
  const ChannelId channel = program.add_channel({ring.pattern()}, {fold ? schedule : unfolded(schedule)});
  program.add_actor({program.add_script({{.kind = Instruction::Kind::call}}), {group.front(), 0}, {channel}});
  return program;
}

}  // namespace lightcone
