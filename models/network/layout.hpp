#pragma once

#include <optional>
#include <vector>

#include "lightcone/lists.hpp"
#include "lightcone/partition.hpp"
#include "network/program.hpp"

namespace lightcone {

/// The region that holds each of some things, and each region's things.
template <class IdType>
class Homes {
 public:
  explicit Homes(std::uint32_t regions) : residents_(regions) {}

  /// Things are added in the order of their ids.
  void add(RegionId region) {
    const IdType id = homes_.next_id();
    homes_.push_back({region, size32(residents_[region])});
    residents_[region].push_back(id);
  }

  /// Passes over the next id, which takes no part in the run.
  void skip() { homes_.emplace_back(); }

  RegionId region_of(IdType id) const { return homes_[id].region; }
  std::uint32_t place_of(IdType id) const { return homes_[id].place; }
  const std::vector<IdType>& in(RegionId region) const { return residents_[region]; }

 private:
  struct Home {
    RegionId region;
    std::uint32_t place;  // among that region's
  };

  IdVector<IdType, Home> homes_;
  std::vector<std::vector<IdType>> residents_;
};

using BranchId = Id<struct BranchTag>;

/// The members of a channel that live in one region. They speak to its owner with one voice.
struct Branch {
  ChannelId channel;
  std::uint32_t posters;
};

class Branches : public Homes<BranchId> {
 public:
  Branches(const Program& program, IdRange<ActorId> running, const Homes<ActorId>& actors, std::uint32_t regions);

  const Branch& operator[](BranchId id) const { return branches_[id]; }
  std::span<const ActorId> waiters_of(BranchId id) const { return waiters_[id.index]; }
  IdRange<BranchId> of(ChannelId channel) const { return of_channels_[channel]; }
  std::optional<BranchId> find(ChannelId channel, RegionId region) const;

 private:
  IdVector<BranchId, Branch> branches_;
  Lists<ActorId> waiters_;
  IdVector<ChannelId, IdRange<BranchId>> of_channels_;
};

/// Where the parts of a program run. An actor lives with its first GPU, and a channel is owned by one poster's region.
struct Layout {
  Layout(const Team& team, const Program& given, IdRange<ActorId> given_actors, const Fabric& fabric,
         const Placement& placement);

  const Program& program;
  IdRange<ActorId> running;  // other actors, and their channels, have no home
  Homes<ActorId> actors;
  Homes<ChannelId> channels;
  Branches branches;
  Partition partition;
};

}  // namespace lightcone
