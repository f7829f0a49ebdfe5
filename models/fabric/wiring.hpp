#pragma once

#include <utility>
#include <vector>

#include "fabric/hardware.hpp"

namespace lightcone {

/// Says how the parts of one network are joined. Its cables and switches are numbered from 0, and a cable's end at a
/// NIC has the index of a port of the network. A regular topology answers by arithmetic on its shape.
class NetworkWiring {
 public:
  virtual ~NetworkWiring() = default;

  std::uint32_t cables() const { return tier_starts_.back(); }
  std::uint32_t switches() const { return switches_; }
  RegionId regions() const { return regions_; }

  virtual Position position_of(std::uint32_t cable) const;
  virtual RegionId region_of_cable(std::uint32_t cable) const = 0;
  virtual End lower_end(std::uint32_t cable) const = 0;
  virtual End upper_end(std::uint32_t cable) const = 0;
  virtual Switch switch_at(std::uint32_t index) const = 0;
  /// Every region has at least one port.
  virtual RegionId region_of_port(std::uint32_t port) const = 0;

  /// Returns the number of cables of a port or a switch.
  virtual std::uint32_t degree_of(End holder) const = 0;
  /// Returns one cable of a port or a switch. Those of which it is the lower end come first, and then the others. Both
  /// are in the order of their numbers.
  virtual std::uint32_t cable_at(End holder, std::uint32_t place) const = 0;

  /// Returns the cables of a region, in order.
  virtual std::vector<IdRange<CableId>> cables_in(RegionId region) const = 0;

  /// Counts cables, from `first` on, that have the same tier and the same kinds of end. By default that is the rest of
  /// the tier.
  virtual std::uint32_t cables_alike(std::uint32_t first) const;
  /// Counts switches, from `first` on, that are of one tier, and whose cables match in tier place by place. It may
  /// count too few, which only makes the inventory slower to build.
  virtual std::uint32_t switches_alike(std::uint32_t /*first*/) const { return 1; }

 protected:
  /// Cables are numbered tier by tier. `tier_starts` has the first cable of each tier, and then the number of cables.
  NetworkWiring(std::vector<std::uint32_t> tier_starts, std::uint32_t switches, RegionId regions)
      : tier_starts_(std::move(tier_starts)), switches_(switches), regions_(regions) {}

  std::uint32_t first_of_tier(std::uint32_t tier) const { return tier_starts_[tier]; }
  std::uint32_t tier_of(std::uint32_t cable) const {
    std::uint32_t tier = 0;
    while (cable >= tier_starts_[tier + 1]) ++tier;
    return tier;
  }

 private:
  std::vector<std::uint32_t> tier_starts_;
  std::uint32_t switches_;
  RegionId regions_;
};

/// Adds `more` to the end of `ranges`, as part of the last one if it follows that without a gap.
template <class IdType>
void append_range(std::vector<IdRange<IdType>>& ranges, IdRange<IdType> more) {
  if (more.count == 0) return;
  if (!ranges.empty() && ranges.back()[ranges.back().count] == more.first) {
    ranges.back().count += more.count;
  } else {
    ranges.push_back(more);
  }
}

}  // namespace lightcone
