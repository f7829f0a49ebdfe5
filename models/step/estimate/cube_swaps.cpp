// Carries the faults of each cube over to the cube whose place it has taken.

#include "step/estimate/cube_swaps.hpp"

#include <algorithm>
#include <iterator>

namespace lightcone {

SiteChange CubeSwaps::filter(const SiteChange& change) {
  auto& [true_faults, faults_in_place] = sites_[change.site];
  for (const auto& [impairment, begins] : change.impairments) {
    if (begins) {
      true_faults.push_back(impairment);
    } else {
      true_faults.erase(std::ranges::find(true_faults, impairment));
    }
  }
  for (const Placement::Move& move : change.moves) placement_.move(move);
  std::vector<Impairment> faults;
  for (const Impairment& fault : true_faults) put_in_place(fault, faults);
  std::sort(faults.begin(), faults.end());

  SiteChange filtered{.site = change.site, .at = change.at};
  const auto add_difference = [&](const std::vector<Impairment>& some, const std::vector<Impairment>& others,
                                  bool begins) {
    std::vector<Impairment> difference;
    std::set_difference(some.begin(), some.end(), others.begin(), others.end(), std::back_inserter(difference));
    for (const Impairment& fault : difference) filtered.impairments.push_back({fault, begins});
  };
  add_difference(faults, faults_in_place, true);
  add_difference(faults_in_place, faults, false);
  faults_in_place = std::move(faults);
  return filtered;
}

/// All cubes are cabled alike, so a cable is known by its NIC or GPU, and by its position among that one's cables.
void CubeSwaps::put_in_place(const Impairment& fault, std::vector<Impairment>& faults) const {
  const Cluster& cluster = fabric_->cluster();
  const Inventory& inventory = fabric_->inventory();
  // A torus has one NIC for each GPU, with the same number.
  const auto in_place = [&](std::uint32_t gpu) -> std::optional<GpuId> {
    const std::optional<NodeId> place = place_of(cluster.node_of({gpu}));
    return place ? std::optional(cluster.gpus_of(*place)[gpu % cluster.gpus_per_node]) : std::nullopt;
  };
  const Footprint footprint = footprint_of(*fabric_, fault);
  for (const GpuId gpu : footprint.gpus) {
    if (const auto own = in_place(gpu.index)) faults.push_back({{PartKind::gpu, own->index}, fault.capacity});
  }
  for (const CableId cable : footprint.cables) {
    const End end = inventory.cables[cable].lower;
    const std::optional<GpuId> own = in_place(end.index);
    if (!own) continue;
    const CableList of_nic = inventory.cables_of(NicId{end.index});
    const CableId twin = end.kind == End::nic
                             ? inventory.cables_of(NicId{own->index})[std::ranges::find(of_nic, cable) - of_nic.begin()]
                             : inventory.cables_of(*own)[cable - inventory.cables_of(GpuId{end.index}).first];
    faults.push_back({{PartKind::link, twin.index}, fault.capacity});
  }
}

std::optional<NodeId> CubeSwaps::place_of(NodeId host) const {
  const std::optional<NodeId> home = placement_.home_of(host);
  return home ? std::optional(placement_.usual_host_of(*home)) : std::nullopt;
}

}  // namespace lightcone
