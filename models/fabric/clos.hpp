#pragma once

#include "fabric/fabric_spec.hpp"
#include "fabric/inventory.hpp"
#include "fabric/topology.hpp"

namespace lightcone {

/// A fat-tree or rail-optimized Clos in each site. Cables and switches are numbered by site, tier and block.
class Clos final : public Topology {
 public:
  explicit Clos(const FabricSpec& spec);

  /// Regions are pods, or leaf groups where there are two tiers. A cable belongs to the region at its lower end.
  Inventory build_inventory(const FabricSpec& spec) const;

  bool spread(NicId from, NicId to, const Health& health, Route& route) const override;
  bool pick(NicId from, NicId to, std::uint64_t hash, double share, const Health& health, Route& route) const override;
  IdRange<CableId> bundle_of(CableId cable) const override;

 private:
  struct Climb;
  class Spreader;

  Climb climb(NicId from, NicId to) const;
  CableId nic_cable(NicId nic) const;
  IdRange<CableId> uplinks(std::uint32_t site, std::size_t level, std::uint32_t block) const;
  LinkId link(CableId cable, Direction direction) const;

  /// The uplinks of a block, by position, that leave the same switch as this one and reach the same switch.
  std::pair<std::uint32_t, std::uint32_t> twins(std::size_t level, std::uint32_t position) const;

  ClosShape shape_;
  std::vector<std::uint32_t> first_cables_;  // of each tier within a site, and then the site's total
  std::uint32_t cables_;
  std::vector<Seconds> latencies_;  // of a path that climbs so many levels
};

}  // namespace lightcone
