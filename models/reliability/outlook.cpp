#include "reliability/outlook.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <cmath>
#include <set>

namespace lightcone {
namespace {

constexpr double day = 86'400;

void add_network_fault(const Fabric& fabric, Part part, double faults, FaultOutlook& outlook) {
  const Inventory& inventory = fabric.inventory();
  outlook.network.count += faults;
  if (part.kind == PartKind::nic) outlook.of_nics += faults;
  if (part.kind == PartKind::link) outlook.by_tier[inventory.cables[{part.index}].position.tier] += faults;
  if (part.kind == PartKind::network_switch) outlook.by_tier[tier_of_switch(fabric, {part.index})] += faults;
  if (part.kind != PartKind::transceiver) return;
  const std::span<const CableId> cables = inventory.cables_of(TransceiverId{part.index});
  outlook.by_tier[inventory.cables[cables[0]].position.tier] += faults;
  // A medium's price includes its lasers, which are a small part of it.
  if (inventory.transceivers[{part.index}].kind == Transceiver::Kind::laser) return;
  outlook.network.optics_price += faults * size32(cables) * fabric.tier_of(cables[0]).medium.price;
}

}  // namespace

FaultOutlook expect_faults(const Fabric& fabric, const FailureClocks& clocks) {
  FaultOutlook outlook{{}, std::vector<double>(fabric.spec().tiers.size())};
  for (std::uint32_t number = 0; number < clocks.causes().size(); ++number) {
    const Cause& cause = clocks.causes()[number];
    outlook.by_cause.push_back(clocks.faults_per_second(number) * day);
    const bool downs_nodes = !is_network(cause.part) && cause.part != PartKind::job &&
                             (cause.capacities.front() == 0 || cause.effect == Effect::degradation);
    if (downs_nodes) {
      const double up =
          1 - (clocks.faults_per_second(number, 0) * cause.nodes_share.value_or(1) * cause.repair.mean.count());
      outlook.node_availability *=
          std::pow(std::max(up, 0.0), cause.part == PartKind::gpu ? fabric.cluster().gpus_per_node : 1);
    }
    if (!cause.replaces_part()) continue;
    for (Part part{cause.part, 0}; is_network(part.kind) && part.index < count_parts(fabric, part.kind); ++part.index) {
      add_network_fault(fabric, part, clocks.faults_per_second(number, part.index) * day, outlook);
    }
  }
  return outlook;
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
