#pragma once

#include "fabric/topologies/clos_shape.hpp"

namespace lightcone {

/// A fat-tree or rail-optimized Clos. Cables and switches are numbered by tier and block.
class Clos final : public Topology {
 public:
  Clos(ClosShape shape, const SwitchPorts& ports);

  /// Regions are pods, or leaf groups where there are two tiers. A cable belongs to the region at its lower end.
  Blueprint blueprint() const override;
  std::vector<Reach> reaches() const override;

  bool spread(const Network& network, const Trip& trip, Route& route) const override;
  bool pick(const Network& network, const Trip& trip, Chooser chooser, Route& route) const override;
  bool pick_any(const Network& network, const Trip& trip, std::uint64_t hash, Route& route) const override;

  /// D-mod-k: the ports of one leaf are reached through different spines.
  Chooser static_choice(std::uint32_t to) const override;
  IdRange<CableId> bundle_of(CableId cable) const override;

 private:
  struct Climb;
  struct TopWays;
  class Spreader;

  /// The ways through each top switch that has a healthy way up and a healthy way down, as positions of uplinks.
  std::vector<TopWays> ways_through_top(const Network& network, const Climb& way) const;
  void add_chain(const Network& network, const Climb& way, Direction direction, std::uint32_t position, double share,
                 Route& route) const;
  double spread_across_columns(const Network& network, const Climb& way, Route& route) const;

  Climb climb(const Network& network, const Trip& trip) const;
  std::uint32_t levels_between(std::uint32_t from, std::uint32_t to) const;
  RegionId region_of(std::uint32_t level, std::uint32_t block) const;

  /// The uplinks of a block, by position, that leave the same switch as this one and reach the same switch.
  std::pair<std::uint32_t, std::uint32_t> twins(std::size_t level, std::uint32_t position) const;

  ClosShape shape_;
  std::vector<std::uint32_t> first_cables_;  // of each tier
};

}  // namespace lightcone
