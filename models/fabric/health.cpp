#include "fabric/health.hpp"

#include <algorithm>

namespace lightcone {

Health::Health(const Fabric& fabric, std::span<const Impairment> impairments)
    : fabric_(&fabric),
      gpus_{std::vector(fabric.cluster().gpus(), 1.0F), {}},
      cables_{std::vector(fabric.inventory().cables.size(), 1.0F), {}} {
  for (const Impairment& impairment : impairments) add(impairment);
}

void Health::add(const Impairment& impairment) {
  impairments_.push_back(impairment);
  change(impairment, true);
}

void Health::remove(const Impairment& impairment) {
  impairments_.erase(std::ranges::find(impairments_, impairment));
  change(impairment, false);
}

std::span<const CableId> Health::impaired(IdRange<CableId> cables) const {
  return {std::ranges::lower_bound(impaired_cables_, cables.first),
          std::ranges::lower_bound(impaired_cables_, cables.first + cables.count)};
}

Rate Health::least_rate(IdRange<LinkId> links) const {
  const Rate healthy = fabric_->payload_rate(links.first);
  if (fabric_->inventory().is_scale_up(links.first)) {
    const IdRange<CableId> cables = fabric_->inventory().cables_of(fabric_->inventory().gpu_of(links.first));
    double lost = 0;
    for (const CableId cable : cables) lost += 1 - cables_.speed[cable.index];
    return lost == 0 ? healthy : healthy * (1 - (lost / cables.count));
  }
  const CableId first = fabric_->inventory().cable_of(links.first);
  float least = cables_.speed[first.index];
  if (links.count > 1) {
    for (const CableId cable : impaired({first, links.count})) least = std::min(least, cables_.speed[cable.index]);
  }
  return healthy * least;
}

void Health::Speeds::change(std::uint32_t index, float limit, bool adding) {
  if (adding) {
    limits.emplace(index, limit);
  } else {
    const auto [first, last] = limits.equal_range(index);
    limits.erase(std::find_if(first, last, [&](const auto& entry) { return entry.second == limit; }));
  }
  speed[index] = 1;
  const auto [first, last] = limits.equal_range(index);
  std::for_each(first, last, [&](const auto& entry) { speed[index] = std::min(speed[index], entry.second); });
}

void Health::change(const Impairment& impairment, bool adding) {
  const Footprint footprint = footprint_of(*fabric_, impairment);
  for (const GpuId gpu : footprint.gpus) gpus_.change(gpu.index, impairment.capacity, adding);
  for (const CableId cable : footprint.cables) {
    const float before = cables_.speed[cable.index];
    cables_.change(cable.index, impairment.capacity, adding);
    const float now = cables_.speed[cable.index];
    dead_cables_ += (now == 0 ? 1 : 0) - (before == 0 ? 1 : 0);
    const auto place = std::ranges::lower_bound(impaired_cables_, cable);
    if (before == 1 && now < 1) impaired_cables_.insert(place, cable);
    if (before < 1 && now == 1) impaired_cables_.erase(place);
  }
}

}  // namespace lightcone
