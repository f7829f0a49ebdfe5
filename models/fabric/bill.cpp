#include "fabric/bill.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "fabric/optics.hpp"

namespace lightcone {
namespace {

Expense expense_of(const PortCost& port) { return {port.power, port.price}; }
Expense of_one_end(const Medium& medium) { return {medium.power, medium.price}; }

/// An active optical cable's price includes its fibre.
void add_cables(const Fabric& fabric, const Costs& costs, Bill& bill) {
  for (std::size_t index = 0; index < bill.tiers.size(); ++index) {
    const CableTier& tier = fabric.spec().tiers[index];
    bill.tiers[index].cables = fabric.inventory().cables_in_tier(index);
    const double fibre = tier.medium.kind == Medium::Kind::aoc ? 0 : costs.fibre_price * tier.length.value;
    const Expense one = tier.medium.kind == Medium::Kind::copper ? of_one_end(tier.medium) * 2 : Expense{{}, fibre};
    bill.tiers[index].of_cables = one * static_cast<double>(bill.tiers[index].cables);
  }
}

/// A laser has no expense of its own, since the medium's figures include it.
Expense expense_of(const Fabric& fabric, TransceiverId id) {
  const auto [kind, upper, cables] = fabric.inventory().transceivers.source()[id];
  return kind == Transceiver::Kind::laser ? Expense{} : of_one_end(fabric.tier_of(cables[0]).medium) * size32(cables);
}

/// Adds all optics, and returns the power of those that sit in nodes.
Watts add_optics(const Fabric& fabric, Bill& bill) {
  using enum Transceiver::Kind;
  const Inventory& inventory = fabric.inventory();
  Watts in_nodes;
  for (const auto& [id, count] : inventory.transceivers.source().alike()) {
    TierBill& tier = bill.tiers[inventory.tier_of(inventory.cables_of(id).front())];
    const Transceiver::Kind kind = inventory.transceivers[id].kind;
    (kind == module ? tier.modules : kind == engine ? tier.engines : tier.lasers) += count;
    const Expense expense = expense_of(fabric, id) * count;
    tier.of_optics += expense;
    if (inventory.holder_of(id).kind != End::network_switch) in_nodes += expense.power;
  }
  return in_nodes;
}

/// Adds all switches, and returns the most that one draws with its optics. A switch draws and costs for all its ports,
/// used or not.
Watts add_switches(const Fabric& fabric, const Costs& costs, Bill& bill) {
  const Inventory& inventory = fabric.inventory();
  const NetworkCopies& copies = inventory.cables.source();
  Watts most;
  for (SwitchId id; id.index < copies.wiring().switches();) {
    const SwitchTier& kind = fabric.topology().facts().switch_tiers[inventory.switches[id].position.tier];
    double used = 0;
    for (const CableId cable : inventory.cables_of(id)) used += fabric.tier_of(cable).line_rate / kind.port_rate;
    const Expense port = kind.passive ? expense_of(costs.circuit_port)
                                      : expense_of(costs.switch_port) * (kind.port_rate / Costs::port_rate);
    Watts power = port.power * kind.ports;
    for (const TransceiverId optics : inventory.transceivers.source().of_switch(id))
      power += expense_of(fabric, optics).power;
    most = std::max(most, power);

    const std::uint32_t alike = copies.wiring().switches_alike(id.index);
    const std::uint64_t count = std::uint64_t{alike} * copies.networks();
    TierBill& tier = bill.tiers[tier_of_switch(fabric, id)];
    tier.switches += count;
    tier.spare_ports += count * (kind.ports - static_cast<std::uint32_t>(std::ceil(used - 1e-6)));
    tier.of_switches += port * static_cast<double>(count * kind.ports);
    id = id + alike;
  }
  return most;
}

/// A torus has no NICs on its bill, since its links leave the GPUs themselves.
void add_nics(const Fabric& fabric, const Costs& costs, Bill& bill) {
  if (fabric.inventory().leaves.empty()) return;
  const FabricSpec& spec = fabric.spec();
  bill.nics = fabric.inventory().nics - (spec.cluster.sites * fabric.topology().facts().missing_nics);
  bill.of_nics = expense_of(costs.nic_port) *
                 (spec.tiers[0].line_rate / Costs::port_rate * spec.planes * static_cast<double>(bill.nics));
}

std::vector<Distance> distances_in(const Topology& topology) {
  std::map<std::uint32_t, Distance> by_hops;
  for (const auto& [hops, paths] : topology.reaches()) {
    Distance& distance = by_hops.try_emplace(hops, Distance{hops, 0, paths, paths}).first->second;
    distance = {hops, distance.nics + 1, std::min(distance.fewest_paths, paths), std::max(distance.most_paths, paths)};
  }
  std::vector<Distance> distances;
  distances.reserve(by_hops.size());
  for (const auto& [hops, distance] : by_hops) distances.push_back(distance);
  return distances;
}

}  // namespace

void TierBill::operator+=(const TierBill& other) {
  for (const auto count : {&TierBill::switches, &TierBill::spare_ports, &TierBill::cables, &TierBill::modules,
                           &TierBill::engines, &TierBill::lasers}) {
    this->*count += other.*count;
  }
  for (const auto expense : {&TierBill::of_switches, &TierBill::of_optics, &TierBill::of_cables})
    this->*expense += other.*expense;
}

Bill make_bill(const Fabric& fabric, const Costs& costs) {
  const FabricSpec& spec = fabric.spec();
  const TopologyFacts& facts = fabric.topology().facts();
  Bill bill{std::vector<TierBill>(spec.tiers.size())};
  add_cables(fabric, costs, bill);
  const Watts optics_in_nodes = add_optics(fabric, bill);
  bill.switch_rack_heat = add_switches(fabric, costs, bill) * costs.switches_per_rack;
  add_nics(fabric, costs, bill);
  bill.total = bill.of_nics;
  for (std::size_t tier = 0; tier < bill.tiers.size(); ++tier) {
    if (tier < facts.cable_tiers.size()) bill.scale_out += bill.tiers[tier];
    bill.total += bill.tiers[tier].total();
  }
  bill.bisection = facts.bisection * spec.cluster.sites * spec.networks_per_site();
  bill.distances = distances_in(fabric.topology());
  const Watts node = costs.node_power + (bill.of_nics.power + optics_in_nodes) / spec.cluster.nodes();
  bill.node_rack_heat = node * costs.nodes_per_rack;
  return bill;
}

std::size_t tier_of_switch(const Fabric& fabric, SwitchId id) {
  const TopologyFacts& facts = fabric.topology().facts();
  const std::string& name = facts.switch_tiers[fabric.inventory().switches[id].position.tier].name;
  return std::ranges::find(facts.cable_tiers, name, &TierPlan::name) - facts.cable_tiers.begin();
}

Ownership cost_of_ownership(const Bill& bill, const Costs& costs, const DailyRepairs& repairs) {
  const double hours = costs.life / std::chrono::hours(1);
  return {bill.total.price, bill.total.power.value / 1000 * hours * costs.pue * costs.energy_price,
          ((repairs.count * costs.repair_price) + repairs.optics_price) * hours / 24};
}

}  // namespace lightcone
