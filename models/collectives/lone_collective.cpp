#include "collectives/lone_collective.hpp"

#include "collectives/ring.hpp"

namespace lightcone {
namespace {

Pattern all_pairs(const Fabric& fabric, const Group& group) {
  Pattern pattern;
  pattern.transfers.reserve(group.size() * (group.size() - 1));
  for (const GpuId from : group) {
    for (const GpuId to : group) {
      if (from != to) pattern.transfers.push_back(direct_transfer(fabric, from, to));
    }
  }
  return pattern;
}

}  // namespace

Program lone_collective(const Fabric& fabric, const Group& group, Collective collective, Bytes size, bool fold,
                        Algorithm algorithm) {
  std::vector<Pattern> patterns;
  Schedule schedule;
  if (algorithm == Algorithm::ring) {
    const Ring ring(fabric, {&group, 1});
    patterns.push_back(ring.pattern());
    schedule = ring.schedule(collective, size);
  } else if (group.size() > 1) {
    patterns.push_back(all_pairs(fabric, group));
    schedule = {
        {{0}, size / size32(group), collective == Collective::all_reduce ? 2.0 : 1.0, fabric.spec().transport.launch}};
  }
  Program program;
  const ChannelId channel = program.add_channel(std::move(patterns), {fold ? schedule : unfolded(schedule)});
  program.add_actor({program.add_script({{.kind = Instruction::Kind::call}}), {group.front(), 0}, {channel}});
  return program;
}

}  // namespace lightcone
