#include "fabric/topologies/dragonfly.hpp"

#include <fmt/format.h>

#include "fabric/bisection.hpp"
#include "fabric/topology_kind.hpp"

namespace lightcone {

DragonflyPlus::DragonflyPlus(const Settings& fabric, const SwitchPorts& ports, const Hosts& hosts)
    : ports_(hosts.ports()), non_minimal_routes_(fabric.get("non_minimal_routes", 0).count(0, 64)) {
  const SwitchPorts::Cables leaf = ports.cables(0, hosts, 1);
  const SwitchPorts::Cables spine = ports.cables(1, hosts, 1);
  leaf_ports_ = leaf.down;
  spines_ = leaf.up;
  group_leaves_ = spine.down;
  leaves_ = ceil_div(ports_, leaf_ports_);
  groups_ = ceil_div(leaves_, group_leaves_);
  const std::uint64_t global_ports = std::uint64_t{spines_} * spine.up;
  if (global_ports + 1 < groups_) {
    ports.refuse_radix(
        fmt::format("{} NICs make {} groups, but a group has global ports for only {} others; use a larger radix",
                    with_commas(ports_), with_commas(groups_), global_ports));
  }
  if ((ports_ + (1.0 * leaves_ * spines_) + (groups_ > 1 ? 0.5 * groups_ * global_ports : 0)) * hosts.networks >
      most_cables) {
    ports.refuse_radix(fmt::format("needs over {} cables; use a smaller radix", with_commas(most_cables)));
  }
  between_groups_ = groups_ > 1 ? static_cast<std::uint32_t>(global_ports / (groups_ - 1)) : 0;

  facts_.usable_ports = ports_;
  facts_.blocks = {{leaf_ports_, ports.rate(1) * spines_ / (ports.rate(0) * leaf_ports_)}};
  if (groups_ > 1) {
    const std::uint32_t group_ports = leaf_ports_ * group_leaves_;
    const double ways = 1 + std::min(non_minimal_routes_, groups_ - 2);
    facts_.blocks.push_back({group_ports, ports.rate(2) * between_groups_ * ways / (ports.rate(0) * group_ports)});
  }
  for (const std::uint32_t level : {0U, 1U, 2U}) facts_.cable_tiers.push_back(tier_up_to(level, ports.rate(level)));
  facts_.cable_tiers.back().name = "global";
  facts_.switch_tiers = {ports.describe(0, false, "leaf"), ports.describe(1, false, "spine")};
  facts_.bisection =
      std::min(ports.rate(0) * ports_ / 2, bisection_through(ports.rate(1) * spines_, leaf_ports_, ports_));
  const std::uint32_t half = groups_ / 2;
  if (half > 0)
    facts_.bisection = std::min(facts_.bisection, ports.rate(2) * half * (groups_ - half) * between_groups_);
}

IdRange<CableId> DragonflyPlus::bundle_of(CableId cable) const {
  if (cable.index < ports_) return {cable, 1};
  const std::uint32_t globals = ports_ + (leaves_ * spines_);
  if (cable.index < globals) return {{cable.index - ((cable.index - ports_) % spines_)}, spines_};
  return {{cable.index - ((cable.index - globals) % between_groups_)}, between_groups_};
}

void DragonflyPlus::minimal_hops(const Network& /*network*/, Vertex from, Vertex to, Hops& hops) const {
  const std::uint32_t to_leaf = leaf_of(to);
  const std::uint32_t to_group = to_leaf / group_leaves_;
  if (from < ports_) {
    hops.push_back(port_hop(from, Direction::up));
  } else if (from == leaf_vertex(to_leaf)) {
    hops.push_back(port_hop(to, Direction::down));
  } else if (const std::uint32_t leaf = from - ports_; leaf < leaves_) {
    const bool local = leaf / group_leaves_ == to_group;
    const std::uint32_t first = local ? 0 : first_global(leaf / group_leaves_, to_group);
    for (std::uint32_t place = first; place < first + (local ? spines_ : std::min(spines_, between_groups_)); ++place) {
      hops.push_back(local_hop(leaf, place % spines_, Direction::up));
    }
  } else {
    const std::uint32_t group = (leaf - leaves_) / spines_;
    const std::uint32_t spine = (leaf - leaves_) % spines_;
    if (group == to_group) {
      hops.push_back(local_hop(to_leaf, spine, Direction::down));
      return;
    }
    const std::uint32_t first = first_global(group, to_group);
    for (std::uint32_t cable = (spine + spines_ - (first % spines_)) % spines_; cable < between_groups_;
         cable += spines_) {
      hops.push_back(global_hop(group, first + cable));
    }
  }
}

void DragonflyPlus::all_hops(const Network* /*network*/, Vertex from, Hops& hops) const {
  if (from < ports_) {
    hops.push_back(port_hop(from, Direction::up));
  } else if (const std::uint32_t leaf = from - ports_; leaf < leaves_) {
    for (std::uint32_t port = leaf * leaf_ports_; port < std::min((leaf + 1) * leaf_ports_, ports_); ++port) {
      hops.push_back(port_hop(port, Direction::down));
    }
    for (std::uint32_t spine = 0; spine < spines_; ++spine) hops.push_back(local_hop(leaf, spine, Direction::up));
  } else {
    const std::uint32_t group = (leaf - leaves_) / spines_;
    const std::uint32_t spine = (leaf - leaves_) % spines_;
    for (std::uint32_t below = 0; below < leaves_in(group); ++below) {
      hops.push_back(local_hop((group * group_leaves_) + below, spine, Direction::down));
    }
    for (std::uint32_t place = spine; place < (groups_ - 1) * between_groups_; place += spines_) {
      hops.push_back(global_hop(group, place));
    }
  }
}

std::vector<GraphTopology::Vertex> DragonflyPlus::waypoints(const Trip& trip) const {
  const std::uint32_t from = trip.from / leaf_ports_ / group_leaves_;
  const std::uint32_t to = trip.to / leaf_ports_ / group_leaves_;
  std::vector<Vertex> leaves;
  if (from == to || non_minimal_routes_ == 0) return leaves;
  Chooser chooser = Chooser::hashed(mix(trip.from, trip.to));
  const std::uint32_t first = chooser.next(groups_);
  for (std::uint32_t step = 0; step < groups_ && leaves.size() < non_minimal_routes_; ++step) {
    const std::uint32_t group = (first + step) % groups_;
    if (group != from && group != to)
      leaves.push_back(leaf_vertex((group * group_leaves_) + chooser.next(leaves_in(group))));
  }
  return leaves;
}

GraphTopology::Hop DragonflyPlus::port_hop(std::uint32_t port, Direction direction) const {
  return {direction == Direction::up ? leaf_vertex(port / leaf_ports_) : port, port, direction, 0};
}

GraphTopology::Hop DragonflyPlus::local_hop(std::uint32_t leaf, std::uint32_t spine, Direction direction) const {
  return {direction == Direction::up ? spine_vertex(leaf / group_leaves_, spine) : leaf_vertex(leaf),
          ports_ + (leaf * spines_) + spine, direction, 1};
}

GraphTopology::Hop DragonflyPlus::global_hop(std::uint32_t group, std::uint32_t place) const {
  const std::uint32_t other = (group + 1 + (place / between_groups_)) % groups_;
  const std::uint32_t cable = place % between_groups_;
  const auto [lower, upper] = std::minmax(group, other);
  const std::uint32_t pair = (upper * (upper - 1) / 2) + lower;
  return {spine_vertex(other, (first_global(other, group) + cable) % spines_),
          ports_ + (leaves_ * spines_) + (pair * between_groups_) + cable,
          group < other ? Direction::up : Direction::down, 2};
}

namespace {

std::shared_ptr<const Topology> build(const TopologyRequest& request) {
  return std::make_shared<DragonflyPlus>(request.fabric, request.ports(), request.hosts());
}

}  // namespace

const TopologyKind dragonfly_plus_kind{"dragonfly-plus", build, {{"non_minimal_routes", kinds::whole(0, 64)}}};

}  // namespace lightcone
