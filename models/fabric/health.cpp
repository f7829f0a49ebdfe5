#include "fabric/health.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace lightcone {
namespace {

/// These two take sorted lists, and move each cable of `all` at most once, however many are added or removed.
void insert_sorted(std::vector<CableId>& all, const std::vector<CableId>& added) {
  all.resize(all.size() + added.size());
  auto unmoved = all.end() - std::ssize(added);
  auto filled = all.end();
  for (const CableId cable : std::views::reverse(added)) {
    const auto place = std::lower_bound(all.begin(), unmoved, cable);
    filled = std::move_backward(place, unmoved, filled);
    unmoved = place;
    *--filled = cable;
  }
}

void erase_sorted(std::vector<CableId>& all, const std::vector<CableId>& removed) {
  if (removed.empty()) return;
  auto unmoved = std::ranges::lower_bound(all, removed.front());
  auto filled = unmoved;
  for (const CableId cable : removed) {
    const auto place = std::lower_bound(unmoved, all.end(), cable);
    filled = std::move(std::exchange(unmoved, place + 1), place, filled);
  }
  all.erase(filled, unmoved);
}

}  // namespace

Health::Health(const Fabric& fabric, std::span<const Impairment> impairments)
    : fabric_(&fabric), gpus_(fabric.cluster().gpus()), cables_(fabric.inventory().cables.size()) {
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

double Health::share_left(IdRange<LinkId> links) const {
  const Inventory& inventory = fabric_->inventory();
  if (inventory.is_scale_up(links.first)) {
    const IdRange<CableId> cables = inventory.cables_of(inventory.gpu_of(links.first));
    double lost = 0;
    for (const CableId cable : cables) lost += 1 - cables_.of(cable.index);
    return lost == 0 ? 1 : 1 - (lost / cables.count);
  }
  const CableId first = inventory.cable_of(links.first);
  float least = cables_.of(first.index);
  if (links.count > 1) {
    for (const CableId cable : impaired({first, links.count})) least = std::min(least, cables_.of(cable.index));
  }
  return least;
}

float Health::Speeds::least_limit(std::uint32_t index) const {
  float least = 1;
  const auto [first, last] = limits.equal_range(index);
  std::for_each(first, last, [&](const auto& entry) { least = std::min(least, entry.second); });
  return least;
}

void Health::Speeds::change(std::uint32_t index, float limit, bool adding) {
  if (adding) {
    limits.emplace(index, limit);
  } else {
    const auto [first, last] = limits.equal_range(index);
    limits.erase(std::find_if(first, last, [&](const auto& entry) { return entry.second == limit; }));
  }
  const float speed = least_limit(index);
  const State state = speed == 0 ? dead : speed < 1 ? slow : healthy;
  states[index / 4] ^= static_cast<std::uint8_t>((state_of(index) ^ state) << (index % 4 * 2));
}

void Health::change(const Impairment& impairment, bool adding) {
  const Footprint footprint = footprint_of(*fabric_, impairment);
  for (const GpuId gpu : footprint.gpus) gpus_.change(gpu.index, impairment.capacity, adding);
  std::vector<CableId> turned;  // from healthy to impaired, or back
  for (const CableId cable : footprint.cables) {
    const Speeds::State before = cables_.state_of(cable.index);
    cables_.change(cable.index, impairment.capacity, adding);
    const Speeds::State now = cables_.state_of(cable.index);
    dead_cables_ += (now == Speeds::dead ? 1 : 0) - (before == Speeds::dead ? 1 : 0);
    if ((before == Speeds::healthy) != (now == Speeds::healthy)) turned.push_back(cable);
  }
  std::ranges::sort(turned);
  adding ? insert_sorted(impaired_cables_, turned) : erase_sorted(impaired_cables_, turned);
}

}  // namespace lightcone
