// This file computes the expected faults of a day, and the availability that follows, without simulating a campaign.

#include "reliability/expected_faults.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <cmath>
#include <set>

namespace lightcone {
namespace {

constexpr double day = 86'400;

void add_network_fault(const Fabric& fabric, Part part, double faults, ExpectedFaults& expected) {
  const Inventory& inventory = fabric.inventory();
  expected.network.count += faults;
  if (part.kind == PartKind::nic) expected.of_nics += faults;
  if (part.kind == PartKind::link) expected.by_tier[inventory.cables[{part.index}].position.tier] += faults;
  if (part.kind == PartKind::network_switch) expected.by_tier[tier_of_switch(fabric, {part.index})] += faults;
  if (part.kind != PartKind::transceiver) return;
  const CableList cables = inventory.cables_of(TransceiverId{part.index});
  expected.by_tier[inventory.cables[cables[0]].position.tier] += faults;
  // A failed laser adds no cost, because lasers are a small part of the medium's price and have none of their own.
  if (inventory.transceivers[{part.index}].kind == Transceiver::Kind::laser) return;
  expected.network.optics_price += faults * size32(cables) * fabric.tier_of(cables[0]).medium.price;
}

/// Returns how many parts of a kind must all work for one node to be of use.
std::uint32_t parts_that_a_node_needs(const Fabric& fabric, PartKind kind) {
  const Cluster& cluster = fabric.cluster();
  if (kind == PartKind::scale_up_switch) return cluster.scale_up_switches;
  if (kind == PartKind::scale_up_cable) return cluster.scale_up_switches > 0 ? cluster.scale_up_gpus : 0;
  return kind == PartKind::gpu ? cluster.gpus_per_node : 1;
}

}  // namespace

ExpectedFaults expect_faults(const Fabric& fabric, const FailureClocks& clocks) {
  ExpectedFaults expected{{}, std::vector<double>(fabric.spec().tiers.size())};
  for (std::uint32_t number = 0; number < clocks.causes().size(); ++number) {
    const Cause& cause = clocks.causes()[number];
    expected.by_cause.push_back(clocks.faults_per_second(number) * day);
    const bool downs_nodes = !is_network(cause.part) && cause.part != PartKind::job &&
                             (cause.capacities.front() == 0 || cause.effect == Effect::degradation);
    if (downs_nodes) {
      const double up =
          1 - (clocks.faults_per_second(number, 0) * cause.nodes_share.value_or(1) * cause.repair.mean.count());
      expected.node_availability *= std::pow(std::max(up, 0.0), parts_that_a_node_needs(fabric, cause.part));
    }
    if (!cause.replaces_part() || !is_network(cause.part)) continue;
    for (const auto& [part, count] : alike_parts(fabric, cause.part))
      add_network_fault(fabric, part, count * clocks.faults_per_second(number, part.index) * day, expected);
  }
  return expected;
}

std::vector<SliceUse> slice_uses(const Fabric& fabric, double node_availability) {
  const std::uint32_t cube_gpus = fabric.topology().facts().swapped_ports;
  if (cube_gpus == 0) return {};
  const std::uint32_t cubes = fabric.cluster().gpus_per_site() / cube_gpus;
  const boost::math::binomial healthy_cubes(cubes, std::pow(node_availability, fabric.swapped_nodes()));
  std::set<std::uint32_t> sizes{ceil_div(3 * cubes, 4)};
  for (std::uint32_t size = 1; size <= cubes; size *= 2) sizes.insert(size);
  std::vector<SliceUse> uses;
  for (const std::uint32_t size : sizes) {
    double used = 0;
    for (std::uint32_t healthy = size; healthy <= cubes; ++healthy)
      used += pdf(healthy_cubes, healthy) * (healthy - (healthy % size));
    uses.push_back({size * cube_gpus, used / cubes});
  }
  return uses;
}

}  // namespace lightcone
