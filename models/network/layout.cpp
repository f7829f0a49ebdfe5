#include "network/layout.hpp"

#include "lightcone/random.hpp"

namespace lightcone {
namespace {

Homes<ActorId> house_actors(const Program& program, const Fabric& fabric, const Placement& placement) {
  Homes<ActorId> homes(fabric.inventory().regions);
  for (const Actor& actor : program.actors()) homes.add(fabric.region_of(placement.host_of(actor.gpus.first)));
  return homes;
}

/// A hash picks the poster, so that wide collectives do not all fall to the first region.
Homes<ChannelId> house_channels(const Program& program, const Homes<ActorId>& actors, std::uint32_t regions) {
  Homes<ChannelId> homes(regions);
  for (const ChannelId id : program.channels().ids()) {
    const std::vector<ActorId>& posters = program.channels()[id].posters;
    homes.add(actors.region_of(posters.at(mix(0, id.index) % std::max<std::size_t>(posters.size(), 1))));
  }
  return homes;
}

std::vector<double> weights(const Program& program, const Homes<ActorId>& actors, std::uint32_t regions) {
  std::vector<double> instructions(regions);
  for (const ActorId id : program.actors().ids()) instructions[actors.region_of(id)] += size32(program.script_of(id));
  return instructions;
}

}  // namespace

Layout::Layout(const Team& team, const Program& given, const Fabric& fabric, const Placement& placement)
    : program(given),
      actors(house_actors(given, fabric, placement)),
      channels(house_channels(given, actors, fabric.inventory().regions)),
      partition(team, weights(given, actors, fabric.inventory().regions)) {}

}  // namespace lightcone
