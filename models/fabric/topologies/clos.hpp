#pragma once

#include "fabric/divisor.hpp"
#include "fabric/topologies/clos_shape.hpp"

namespace lightcone {

/// A fat-tree or rail-optimized Clos.
class Clos final : public Topology {
 public:
  Clos(ClosShape shape, const SwitchPorts& ports);

  std::shared_ptr<const NetworkWiring> wiring() const override;
  std::vector<Reach> reaches() const override;

  bool spread(const Network& network, const Trip& trip, Route& route) const override;
  bool pick(const Network& network, const Trip& trip, Chooser chooser, Route& route) const override;
  bool pick_only(const Network& network, const Trip& trip, Route& route) const override;
  bool pick_any(const Network& network, const Trip& trip, std::uint64_t hash, Route& route) const override;

  /// Routes by D-mod-k, so that the ports of one leaf are reached through different spines.
  Chooser static_choice(std::uint32_t to) const override;
  IdRange<CableId> bundle_of(CableId cable) const override;

 private:
  struct Climb;
  struct TopWays;
  class Spreader;

  /// Lists, for each top switch, the uplink positions by which a healthy path leads up to it and down from it. It
  /// leaves out switches that lack either.
  std::vector<TopWays> ways_through_top(const Network& network, const Climb& way) const;
  /// Adds the links between one end's leaf and the top, along the path that has `position` at the last level.
  void add_chain(const Network& network, const Climb& way, Direction direction, std::uint32_t position, double share,
                 Route& route) const;
  double spread_across_columns(const Network& network, const Climb& way, Route& route) const;

  Climb climb(const Network& network, const Trip& trip) const;
  std::uint32_t levels_between(std::uint32_t from, std::uint32_t to) const;

  /// Returns the range of a block's uplink positions that are twins of `position`. Twins are parallel cables: they
  /// leave the same switch and reach the same switch.
  std::pair<std::uint32_t, std::uint32_t> twins(std::size_t level, std::uint32_t position) const;

  std::uint32_t leaf_of(std::uint32_t port) const { return (port / rails_ / leaf_ports_ * rails_) + (port % rails_); }

  ClosShape shape_;
  // These two are the shape's, and save divisions for each path.
  Divisor rails_;
  Divisor leaf_ports_;
  std::vector<std::uint32_t> first_cables_;  // the first cable of each tier
};

}  // namespace lightcone
