#include "network/layout.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "lightcone/random.hpp"

namespace lightcone {
namespace {

bool runs(const Channel& channel, IdRange<ActorId> running) {
  const auto is_running = [&](ActorId actor) { return running.contains(actor); };
  const std::size_t members = std::ranges::count_if(channel.posters, is_running) +
                              std::ranges::count_if(channel.waiters, is_running, &Channel::Seat::actor);
  if (members > 0 && members < channel.posters.size() + channel.waiters.size())
    throw std::logic_error("only some members of a channel are to run");
  return members > 0;
}

Homes<ActorId> house_actors(const Program& program, IdRange<ActorId> running, const Fabric& fabric,
                            const Placement& placement) {
  Homes<ActorId> homes(fabric.inventory().regions);
  for (const ActorId id : program.actors().ids()) {
    if (running.contains(id)) {
      homes.add(fabric.region_of(placement.host_of(program.actors()[id].gpus.first)));
    } else {
      homes.skip();
    }
  }
  return homes;
}

/// A hash picks the poster, so that wide collectives do not all fall to the first region.
Homes<ChannelId> house_channels(const Program& program, IdRange<ActorId> running, const Homes<ActorId>& actors,
                                std::uint32_t regions) {
  Homes<ChannelId> homes(regions);
  for (const ChannelId id : program.channels().ids()) {
    const std::vector<ActorId>& posters = program.channels()[id].posters;
    if (running.count == program.actors().size() || runs(program.channels()[id], running)) {
      homes.add(posters.empty() ? 0 : actors.region_of(posters[mix(0, id.index) % posters.size()]));
    } else {
      homes.skip();
    }
  }
  return homes;
}

std::vector<double> weights(const Program& program, IdRange<ActorId> running, const Homes<ActorId>& actors,
                            std::uint32_t regions) {
  std::vector<double> instructions(regions);
  for (const ActorId id : running) instructions[actors.region_of(id)] += size32(program.script_of(id));
  return instructions;
}

}  // namespace

Branches::Branches(const Program& program, IdRange<ActorId> running, const Homes<ActorId>& actors,
                   std::uint32_t regions)
    : Homes(regions) {
  struct Members {
    std::uint32_t posters = 0;
    std::vector<ActorId> waiters;
  };
  for (const ChannelId id : program.channels().ids()) {
    const Channel& channel = program.channels()[id];
    std::map<RegionId, Members> by_region;
    for (const ActorId poster : channel.posters) {
      if (running.contains(poster)) ++by_region[actors.region_of(poster)].posters;
    }
    for (const Channel::Seat& seat : channel.waiters) {
      if (running.contains(seat.actor)) by_region[actors.region_of(seat.actor)].waiters.push_back(seat.actor);
    }
    of_channels_.push_back({branches_.next_id(), size32(by_region)});
    for (const auto& [region, members] : by_region) {
      add(region);
      branches_.push_back({id, members.posters});
      waiters_.push_back(members.waiters);
    }
  }
}

std::optional<BranchId> Branches::find(ChannelId channel, RegionId region) const {
  if (channel.index >= of_channels_.size()) return std::nullopt;
  const std::vector<BranchId>& here = in(region);
  const auto found = std::ranges::lower_bound(here, of(channel).first);
  return found != here.end() && of(channel).contains(*found) ? std::optional(*found) : std::nullopt;
}

Layout::Layout(const Team& team, const Program& given, IdRange<ActorId> given_actors, const Fabric& fabric,
               const Placement& placement)
    : program(given),
      running(given_actors),
      actors(house_actors(given, running, fabric, placement)),
      channels(house_channels(given, running, actors, fabric.inventory().regions)),
      branches(given, running, actors, fabric.inventory().regions),
      partition(team, weights(given, running, actors, fabric.inventory().regions)) {}

}  // namespace lightcone
