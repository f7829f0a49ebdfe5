#include "reliability/spares.hpp"

#include <algorithm>
#include <map>

namespace lightcone {
namespace {

enum class Ailment : std::uint8_t { down, cut_off };

/// A node is cut off if a NIC's link is dead, or all uplinks of a NIC's leaf are.
std::map<NodeId, Ailment> unfit_nodes(const Fabric& fabric, const Health& health, std::uint32_t site) {
  const Inventory& inventory = fabric.inventory();
  std::map<NodeId, Ailment> unfit;
  for (const Impairment& impairment : health.impairments()) {
    if (!impairment.is_crash() || site_of(fabric, impairment.part) != site) continue;
    for (const GpuId gpu : footprint_of(fabric, impairment).gpus)
      unfit.emplace(fabric.cluster().node_of(gpu), Ailment::down);
  }
  const auto dead = [&](CableId cable) { return !health.alive(cable); };
  const auto cut_off = [&](CableId nic_cable) {
    unfit.emplace(fabric.node_of({inventory.cables[nic_cable].lower}), Ailment::cut_off);
  };
  for (const CableId id : health.impaired(inventory.cables.ids())) {
    const Cable& cable = inventory.cables[id];
    if (cable.position.site != site || !dead(id)) continue;
    if (cable.position.tier == 0) cut_off(id);
    if (cable.position.tier != 1) continue;
    const Switch& leaf = inventory.switches[{cable.lower}];
    if (id == leaf.uplinks.first && std::ranges::count_if(health.impaired(leaf.uplinks), dead) == leaf.uplinks.count) {
      std::ranges::for_each(leaf.downlinks, cut_off);
    }
  }
  return unfit;
}

}  // namespace

Staffing staff_site(const Fabric& fabric, const Health& health, const Placement& placement, std::uint32_t site,
                    std::uint32_t job_nodes) {
  const IdRange<NodeId> nodes = fabric.cluster().nodes_of(site);
  const IdRange<NodeId> homes{nodes.first, job_nodes};
  const std::map<NodeId, Ailment> unfit = unfit_nodes(fabric, health, site);
  Staffing staffing;
  for (const Placement::Move& move : placement.moves()) {
    if (homes.contains(move.home) && !unfit.contains(move.home)) staffing.moves.push_back({move.home, move.home});
  }

  const auto needed = [&](NodeId host) {
    const std::optional<NodeId> home = placement.home_of(host);
    return home && homes.contains(*home) && unfit.contains(*home);
  };
  NodeId spare = nodes[job_nodes];
  for (const Ailment ailment : {Ailment::down, Ailment::cut_off}) {
    for (const auto& [host, its_ailment] : unfit) {
      if (its_ailment != ailment || !needed(host)) continue;
      while (nodes.contains(spare) && (unfit.contains(spare) || needed(spare))) ++spare.index;
      if (nodes.contains(spare)) {
        staffing.moves.push_back({*placement.home_of(host), spare});
        ++spare.index;
      } else if (ailment == Ailment::down) {
        staffing.complete = false;
      }
    }
  }
  return staffing;
}

}  // namespace lightcone
