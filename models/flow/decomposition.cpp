// Assigns actors and channels to regions, and weighs the regions so that ranks get equal work.

#include "flow/decomposition.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <stdexcept>

namespace lightcone {
namespace {

/// The background runs beside any part of the foreground.
RegionMap<ActorId> assign_actors(const Program& program, IdRange<ActorId> running, const Fabric& fabric,
                                 const Placement& placement) {
  RegionMap<ActorId> map(program.actors().size(), fabric.inventory().regions);
  for (const ActorId id : program.actors().ids()) {
    if (running.contains(id) || program.background().contains(id)) {
      map.add(fabric.region_of(placement.host_of(program.actors()[id].gpus.first)));
    } else {
      map.skip();
    }
  }
  return map;
}

/// Returns a share from 0 to 1 for each of `count` items. Any run of items is spread evenly over that range, since the
/// shares are their numbers with the binary digits reversed (van der Corput's sequence).
double spread_evenly(std::uint32_t item, std::uint32_t count) {
  double share = 0.5 / std::bit_ceil(count);
  for (double digit = 0.5; item > 0; item /= 2, digit /= 2) share += item % 2 * digit;
  return share;
}

/// Returns, for each channel, how many of its posters come before the one whose region owns it. Wide collectives take
/// long to plan and to route, so their owners are spread evenly over their members.
IdVector<ChannelId, std::uint32_t> places_of_owners(const Program& program) {
  std::vector<ChannelId> collectives;
  for (const ChannelId id : program.outlines().ids()) {
    if (program.outlines()[id].posters > 1) collectives.push_back(id);
  }
  IdVector<ChannelId, std::uint32_t> places(program.outlines().size());
  for (std::uint32_t number = 0; const ChannelId id : collectives) {
    const double share = spread_evenly(number++, size32(collectives));
    places[id] = static_cast<std::uint32_t>(share * program.outlines()[id].posters);
  }
  return places;
}

/// Estimates each region's work by the number of instructions that its actors run.
std::vector<double> region_weights(const Program& program, IdRange<ActorId> running, const RegionMap<ActorId>& actors,
                                   std::uint32_t regions) {
  std::vector<double> instructions(regions);
  for (const ActorId id : running) instructions[actors.region_of(id)] += size32(program.script_of(id));
  return instructions;
}

}  // namespace

Decomposition::Decomposition(const Team& team, const Program& given, const Fabric& fabric, const Placement& placement,
                             const NetworkOptions& options)
    : program(given),
      running(options.only_actors.value_or(given.foreground())),
      actors(assign_actors(given, running, fabric, placement)),
      channels(assign_channels(fabric.inventory().regions)),
      work(team, region_weights(given, running, actors, fabric.inventory().regions), options.window_log),
      guests_by_region_(work) {
  if (options.only_actors) check_whole_channels();
  work.side_by_side([&](RegionId region) { guests_by_region_[region] = find_guests(region); });
  guests_ = work.gather([&](RegionId region) { return guests_in(region); });
  std::ranges::stable_sort(guests_, {}, &Guests::channel);
  number_patterns();
}

std::span<const Guests> Decomposition::guests_of(ChannelId channel) const {
  return std::ranges::equal_range(guests_, channel, {}, &Guests::channel);
}

/// A channel on which nobody posts goes to the region of a waiter.
RegionMap<ChannelId> Decomposition::assign_channels(std::uint32_t regions) const {
  constexpr ActorId nobody{~0U};
  IdVector<ChannelId, std::uint32_t> places = places_of_owners(program);
  IdVector<ChannelId, ActorId> owners(places.size(), nobody);
  for (const ActorId actor : program.actors().ids()) {
    for_each_slot(actor, [&](std::size_t, const SlotUse& use, ChannelId id) {
      if (use.posts > 0 ? places[id]-- == 0 : owners[id] == nobody) owners[id] = actor;
    });
  }
  RegionMap<ChannelId> map(owners.size(), regions);
  for (const ActorId owner : owners) {
    if (owner != nobody && actors.has(owner)) {
      map.add(actors.region_of(owner));
    } else {
      map.skip();
    }
  }
  return map;
}

void Decomposition::check_whole_channels() const {
  for (const ActorId actor : program.actors().ids()) {
    for_each_slot(actor, [&](std::size_t, const SlotUse&, ChannelId id) {
      if (actors.has(actor) != channels.has(id)) throw std::logic_error("only some members of a channel are to run");
    });
  }
}

std::vector<Guests> Decomposition::find_guests(RegionId region) const {
  std::map<ChannelId, Guests> by_channel;
  for (const ActorId actor : actors.in(region)) {
    for_each_slot(actor, [&](std::size_t, const SlotUse& use, ChannelId id) {
      if (channels.region_of(id) == region) return;
      Guests& guests = by_channel.try_emplace(id, Guests{id, region}).first->second;
      guests.posters += use.posts > 0 ? 1 : 0;
      guests.wait |= use.waits;
    });
  }
  std::vector<Guests> sorted;
  sorted.reserve(by_channel.size());
  for (const auto& [id, guests] : by_channel) sorted.push_back(guests);
  return sorted;
}

/// The owners make the deferred plans, and tell all ranks how many patterns each has. A channel that takes no part in
/// the run keeps its numbers too, so that the others' transfers hash as they would beside it.
void Decomposition::number_patterns() {
  struct Count {
    ChannelId channel;
    std::uint32_t patterns;
  };
  PerRegion<std::vector<Count>> planned(work);
  work.side_by_side([&](RegionId region) {
    for (const ChannelId id : channels.in(region)) {
      if (program.is_deferred(id)) planned[region].push_back({id, size32(program.plan_of(id).patterns)});
    }
  });
  IdVector<ChannelId, std::uint32_t> counts(program.outlines().size());
  for (const auto& [id, patterns] : work.gather([&](RegionId region) { return planned[region]; }))
    counts[id] = patterns;
  first_patterns_.reserve(counts.size() + 1);
  pattern_channels_.reserve(counts.size());
  for (const ChannelId id : counts.ids()) {
    if (!channels.has(id) || !program.is_deferred(id)) counts[id] = size32(program.plan_of(id).patterns);
    first_patterns_.push_back(pattern_channels_.next_id());
    for (std::uint32_t pattern = 0; pattern < counts[id]; ++pattern) pattern_channels_.push_back(id);
  }
  first_patterns_.push_back(pattern_channels_.next_id());
}

}  // namespace lightcone
