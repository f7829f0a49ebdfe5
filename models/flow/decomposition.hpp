// Divides a program among the regions of the fabric, and the regions among ranks and threads, for the flow model.

#pragma once

#include <span>
#include <vector>

#include "flow/region_work.hpp"
#include "program/network_options.hpp"

namespace lightcone {

/// Maps ids, such as those of actors, to their regions, and lists the ids in each region.
template <class IdType>
class RegionMap {
 public:
  RegionMap(std::size_t ids, std::uint32_t regions) : by_region_(regions) { locations_.reserve(ids); }

  /// Puts the next id in a region. Ids are added in ascending order.
  void add(RegionId region) {
    const IdType id = locations_.next_id();
    locations_.push_back({region, size32(by_region_[region])});
    by_region_[region].push_back(id);
  }

  /// Passes over the next id, which takes no part in the run.
  void skip() { locations_.push_back({nowhere, 0}); }

  bool has(IdType id) const { return locations_[id].region != nowhere; }
  RegionId region_of(IdType id) const { return locations_[id].region; }
  /// Returns the id's position in its own region's list.
  std::uint32_t index_of(IdType id) const { return locations_[id].index; }
  const std::vector<IdType>& in(RegionId region) const { return by_region_[region]; }

 private:
  static constexpr RegionId nowhere = ~RegionId{0};

  struct Location {
    RegionId region;
    std::uint32_t index;
  };

  IdVector<IdType, Location> locations_;
  std::vector<std::vector<IdType>> by_region_;
};

/// The members of a channel in a region other than its owner. They send one post to the owner, and get one reply.
struct Guests {
  ChannelId channel;
  RegionId region;
  std::uint32_t posters = 0;
  bool wait = false;
};

/// An actor is in the region of its first GPU. A channel is owned by the region of one of its posters, and only that
/// region's rank makes its plan. Every rank knows where each actor and channel is, at a few bytes for each.
class Decomposition {
 public:
  /// All ranks must construct it together.
  Decomposition(const Team& team, const Program& given, const Fabric& fabric, const Placement& placement,
                const NetworkOptions& options);

  /// Patterns are numbered as in `Program::patterns`.
  IdRange<PatternId> patterns_of(ChannelId channel) const {
    return {first_patterns_[channel], first_patterns_[channel + 1] - first_patterns_[channel]};
  }
  ChannelId channel_of(PatternId pattern) const { return pattern_channels_[pattern]; }

  /// Returns a channel's guests, sorted by region.
  std::span<const Guests> guests_of(ChannelId channel) const;
  /// Returns the guests in one of this rank's regions, sorted by channel.
  const std::vector<Guests>& guests_in(RegionId region) const { return guests_by_region_[region]; }

  /// Calls `visit(slot, use, channel)` for each slot in which an actor posts or waits.
  template <class Visit>
  void for_each_slot(ActorId actor, Visit visit) const {
    const std::span<const SlotUse> uses = program.slots_of(actor);
    for (std::size_t slot = 0; slot < uses.size(); ++slot) {
      if (uses[slot].is_member()) visit(slot, uses[slot], program.actors()[actor].channels[slot]);
    }
  }

  const Program& program;
  /// Only these actors and the background, with their channels, are in a region. The run waits for these alone.
  const IdRange<ActorId> running;
  const RegionMap<ActorId> actors;
  const RegionMap<ChannelId> channels;
  const RegionWork work;

 private:
  RegionMap<ChannelId> assign_channels(std::uint32_t regions) const;
  void check_whole_channels() const;
  std::vector<Guests> find_guests(RegionId region) const;
  void number_patterns();

  PerRegion<std::vector<Guests>> guests_by_region_;
  /// These are the guests of all ranks, sorted by channel and then by region.
  std::vector<Guests> guests_;
  /// A last entry marks the end of the last channel's patterns.
  IdVector<ChannelId, PatternId> first_patterns_;
  IdVector<PatternId, ChannelId> pattern_channels_;
};

}  // namespace lightcone
