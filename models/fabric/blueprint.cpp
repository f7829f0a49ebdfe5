#include "fabric/blueprint.hpp"

#include <algorithm>

#include "lightcone/lists.hpp"

namespace lightcone {
namespace {

/// Returns the position of the next part of a tier. Parts must be added tier by tier.
template <class Part>
Position next_position(const std::vector<Part>& parts, std::uint32_t tier) {
  const bool follows = !parts.empty() && parts.back().position.tier == tier;
  return {follows ? parts.back().position.index + 1 : 0, 0, 0, static_cast<std::uint16_t>(tier)};
}

/// Lists the cables of each of `count` ports or switches, after those in `pairs`. Cables of which it is the lower end
/// come first.
Lists<CableId> cables_by_end(const std::vector<Cable>& cables, End::Kind kind, std::size_t count,
                             std::vector<std::pair<std::uint32_t, CableId>> pairs = {}) {
  for (const auto side : {&Cable::lower, &Cable::upper}) {
    for (std::uint32_t index = 0; index < cables.size(); ++index) {
      if (const End end = cables[index].*side; end.kind == kind)
        pairs.emplace_back(std::uint32_t{end.index}, CableId{index});
    }
  }
  return {count, pairs};
}

Lists<IdRange<CableId>> cables_by_region(const std::vector<Cable>& cables, RegionId regions) {
  std::vector<std::pair<std::uint32_t, IdRange<CableId>>> ranges;
  for (std::uint32_t index = 0; index < cables.size(); ++index) {
    if (ranges.empty() || ranges.back().first != cables[index].region)
      ranges.emplace_back(cables[index].region, IdRange<CableId>{{index}, 0});
    ++ranges.back().second.count;
  }
  return {regions, ranges};
}

struct Sizes {
  std::uint32_t cables;
  std::uint32_t switches;
  RegionId regions;
};

class TabledWiring final : public NetworkWiring {
 public:
  TabledWiring(Sizes sizes, Unpacker& tables)
      : NetworkWiring({0, sizes.cables}, sizes.switches, sizes.regions), block_(tables.block()) {
    tables.read(cables_, switches_, port_regions_, of_ports_, of_switches_, of_regions_);
  }

  Position position_of(std::uint32_t cable) const override { return cables_[cable].position; }
  RegionId region_of_cable(std::uint32_t cable) const override { return cables_[cable].region; }
  End lower_end(std::uint32_t cable) const override { return cables_[cable].lower; }
  End upper_end(std::uint32_t cable) const override { return cables_[cable].upper; }
  Switch switch_at(std::uint32_t index) const override { return switches_[index]; }
  RegionId region_of_port(std::uint32_t port) const override { return port_regions_[port]; }
  std::uint32_t degree_of(End holder) const override { return size32(cables_of(holder)); }
  std::uint32_t cable_at(End holder, std::uint32_t place) const override { return cables_of(holder)[place].index; }

  std::vector<IdRange<CableId>> cables_in(RegionId region) const override {
    return {of_regions_[region].begin(), of_regions_[region].end()};
  }

  std::uint32_t cables_alike(std::uint32_t first) const override {
    const Cable& one = cables_[first];
    const auto start = cables_.begin() + first;
    const auto end = std::find_if(start, cables_.end(), [&](const Cable& other) {
      return other.position.tier != one.position.tier || other.lower.kind != one.lower.kind ||
             other.upper.kind != one.upper.kind;
    });
    return static_cast<std::uint32_t>(end - start);
  }

 private:
  std::span<const CableId> cables_of(End holder) const {
    return (holder.kind == End::nic ? of_ports_ : of_switches_)[holder.index];
  }

  HostBlock block_;
  std::span<const Cable> cables_;
  std::span<const Switch> switches_;
  std::span<const RegionId> port_regions_;
  ListsView<CableId> of_ports_;
  ListsView<CableId> of_switches_;
  ListsView<IdRange<CableId>> of_regions_;
};

}  // namespace

RegionId Blueprint::regions() const { return std::ranges::max(port_regions) + 1; }

void Blueprint::add_cable(std::uint32_t tier, RegionId region, End lower, End upper) {
  cables.push_back({next_position(cables, tier), region, lower, upper});
}

void Blueprint::add_switch(std::uint32_t tier, RegionId region, IdRange<CableId> uplinks) {
  switches.push_back({next_position(switches, tier), region, uplinks});
}

void pack_wiring(const Blueprint& blueprint, Packer& packer) {
  const auto& [cables, switches, port_regions, borrowed_cables] = blueprint;
  packer.add(Sizes{size32(cables), size32(switches), blueprint.regions()}, cables, switches, port_regions,
             cables_by_end(cables, End::nic, port_regions.size(), borrowed_cables),
             cables_by_end(cables, End::network_switch, switches.size()),
             cables_by_region(cables, blueprint.regions()));
}

std::shared_ptr<const NetworkWiring> unpack_wiring(Unpacker& tables) {
  return std::make_shared<TabledWiring>(tables.next<Sizes>(), tables);
}

}  // namespace lightcone
