// This file finds the nodes that a job cannot use, because they are down or cut off from the fabric.

#include "workload/scheduler/unfit_nodes.hpp"

#include <algorithm>
#include <iterator>
#include <set>

namespace lightcone {
namespace {

/// Finds a site's nodes that cannot reach the others, by looking around its dead cables.
class Isolation {
 public:
  Isolation(const Fabric& fabric, const Health& health, std::uint32_t site, CutOffRule cut_off_rule)
      : fabric_(fabric), inventory_(fabric.inventory()), health_(health), cut_off_rule_(cut_off_rule) {
    std::set<SwitchId> switches;
    const std::uint32_t of_fabric = inventory_.cables_per_network * fabric.spec().networks_per_site();
    const std::uint32_t of_scale_up = inventory_.scale_up_cables.count / fabric.cluster().sites;
    for (const IdRange<CableId> cables : {IdRange<CableId>{{site * of_fabric}, of_fabric},
                                          {inventory_.scale_up_cables.first + (site * of_scale_up), of_scale_up}}) {
      for (const CableId id : health.impaired(cables)) {
        if (health.alive(id)) continue;
        const Cable cable = inventory_.cables[id];
        suspect(cable);
        if (cable.lower.kind == End::network_switch && inventory_.switches[{cable.lower.index}].position.tier == 0)
          switches.insert({cable.lower.index});
      }
    }
    for (const SwitchId leaf : switches) {
      if (!is_stranded(leaf)) continue;
      for (const CableId id : inventory_.cables_of(leaf)) suspect(inventory_.cables[id]);
    }
  }

  const std::set<NodeId>& suspects() const { return suspects_; }

  /// Returns true if the node has lost more NICs than it can do without, or all scale-up cables of a GPU. Under
  /// `CutOffRule::strict`, losing any cable of a NIC is enough, because two nodes that have each lost one may have no
  /// plane or rail in common.
  bool is_cut_off(NodeId node) const {
    std::uint32_t lost = 0;
    for (const NicId nic : fabric_.nics_of(node)) {
      const CableList cables = inventory_.cables_of(nic);
      const std::size_t left = std::ranges::count_if(cables, [&](CableId id) { return leads_on(id); });
      if (cut_off_rule_ == CutOffRule::strict && left < cables.size()) return true;
      lost += fabric_.spec().is_nic_lost(left, cables.size()) ? 1 : 0;
    }
    for (const GpuId gpu : fabric_.cluster().gpus_of(node)) {
      const IdRange<CableId> cables = inventory_.cables_of(gpu);
      if (cables.count > 0 && dead_among(cables) == cables.count) return true;
    }
    return lost > fabric_.spec().dispensable_nics();
  }

 private:
  void suspect(const Cable& cable) {
    for (const End end : {cable.lower, cable.upper}) {
      if (const auto node = node_at_end(fabric_, end)) suspects_.insert(*node);
    }
  }

  std::uint32_t dead_among(IdRange<CableId> cables) const {
    return std::ranges::count_if(health_.impaired(cables), [&](CableId id) { return !health_.alive(id); });
  }

  /// Returns true if a leaf has lost all its uplinks, or under `CutOffRule::strict` at least half of them.
  bool is_stranded(SwitchId leaf) const {
    const IdRange<CableId> uplinks = inventory_.switches[leaf].uplinks;
    return uplinks.count > 0 && dead_among(uplinks) * (cut_off_rule_ == CutOffRule::strict ? 2 : 1) >= uplinks.count;
  }

  /// Returns true if a NIC's cable is alive, and does not end at a stranded leaf.
  bool leads_on(CableId id) const {
    const End upper = inventory_.cables[id].upper;
    return health_.alive(id) && (upper.kind != End::network_switch || !is_stranded({upper.index}));
  }

  const Fabric& fabric_;
  const Inventory& inventory_;
  const Health& health_;
  CutOffRule cut_off_rule_;
  std::set<NodeId> suspects_;
};

}  // namespace

std::optional<NodeId> node_at_end(const Fabric& fabric, End end) {
  if (end.kind == End::nic) return fabric.node_of({end.index});
  if (end.kind == End::scale_up_port) return fabric.cluster().node_of({end.index});
  return std::nullopt;
}

std::vector<NodeId> cut_off_nodes(const Fabric& fabric, const Health& health, std::uint32_t site,
                                  CutOffRule cut_off_rule) {
  const Isolation isolation(fabric, health, site, cut_off_rule);
  std::vector<NodeId> nodes;
  std::ranges::copy_if(isolation.suspects(), std::back_inserter(nodes),
                       [&](NodeId node) { return isolation.is_cut_off(node); });
  return nodes;
}

NodeProblems unfit_nodes(const Fabric& fabric, const Health& health, std::uint32_t site, CutOffRule cut_off_rule) {
  NodeProblems unfit;
  for (const Impairment& impairment : health.impairments()) {
    if (!impairment.is_crash() || site_of(fabric, impairment.part) != site) continue;
    for (const GpuId gpu : footprint_of(fabric, impairment).gpus)
      unfit.emplace(fabric.cluster().node_of(gpu), NodeProblem::down);
  }
  for (const NodeId node : cut_off_nodes(fabric, health, site, cut_off_rule)) unfit.emplace(node, NodeProblem::cut_off);
  return unfit;
}

}  // namespace lightcone
