#include "fabric/topologies/clos.hpp"

#include <algorithm>

#include "fabric/bisection.hpp"
#include "fabric/topologies/clos_wiring.hpp"
#include "fabric/topology_kind.hpp"

namespace lightcone {
namespace {

/// Returns the rate across the cut into halves that crowds the uplinks of some leaf or pod the most.
Rate bisection_of(const ClosShape& shape, const SwitchPorts& ports) {
  Rate bisection = ports.rate(0) * shape.nics / 2;
  if (shape.levels.empty()) return bisection;
  const std::uint32_t down = shape.levels[0].down;
  std::vector<double> block_nics(shape.levels[0].blocks);
  for (std::uint32_t leaf = 0; leaf < block_nics.size(); ++leaf)
    block_nics[leaf] = std::min(down, (shape.nics / shape.rails) - (leaf / shape.rails * down));
  for (std::size_t level = 0; level < shape.levels.size(); ++level) {
    const Rate uplinks = ports.rate(level + 1) * shape.levels[level].uplinks();
    std::vector<double> parent_nics(shape.parent(level, size32(block_nics) - 1) + 1);
    for (std::uint32_t block = 0; block < block_nics.size(); ++block) {
      bisection = std::min(bisection, bisection_through(uplinks, block_nics[block], shape.nics));
      parent_nics[shape.parent(level, block)] += block_nics[block];
    }
    block_nics = std::move(parent_nics);
  }
  return bisection;
}

}  // namespace

Clos::Clos(ClosShape shape, const SwitchPorts& ports)
    : shape_(std::move(shape)),
      rails_(shape_.levels.empty() ? 1 : shape_.rails),
      leaf_ports_(shape_.levels.empty() ? shape_.nics : shape_.levels[0].down),
      first_cables_(shape_.first_cables()) {
  facts_.usable_ports = shape_.nics;
  facts_.routes_up_and_down = true;
  facts_.bisection = bisection_of(shape_, ports);
  for (std::uint32_t tier = 0; tier < shape_.tiers(); ++tier) {
    facts_.cable_tiers.push_back(tier_up_to(tier, ports.rate(tier)));
    facts_.switch_tiers.push_back(ports.describe(tier, tier + 1 == shape_.tiers(), level_name(tier)));
  }
  double block_ports = 1;
  for (std::size_t index = 0; index < shape_.levels.size(); ++index) {
    const ClosShape::Level& level = shape_.levels[index];
    block_ports *= level.down;
    // The leaves of one group, one for each rail, take their ports in turn.
    facts_.blocks.push_back({static_cast<std::uint32_t>(std::min(block_ports * (index == 0 ? shape_.rails : 1), 1e9)),
                             ports.rate(index + 1) * level.uplinks() / (ports.rate(0) * block_ports)});
  }
}

std::shared_ptr<const NetworkWiring> Clos::wiring() const { return wire_clos(shape_); }

std::vector<Reach> Clos::reaches() const {
  std::vector<double> paths{1};
  for (std::size_t level = 0; level < shape_.levels.size(); ++level) {
    paths.push_back(0);
    for (std::uint32_t position = 0; position < shape_.levels[level].uplinks(); ++position) {
      paths.back() += twins(level, position).second - twins(level, position).first;
    }
  }
  std::vector<Reach> reaches;
  for (std::uint32_t port = 1; port < shape_.nics; ++port) {
    const std::uint32_t levels = levels_between(0, port);
    reaches.push_back({2 * (levels + 1), paths[levels]});
  }
  return reaches;
}

Chooser Clos::static_choice(std::uint32_t to) const {
  if (shape_.levels.empty()) return Chooser::digits_of(0);
  const std::uint32_t down = shape_.levels[0].down;
  return Chooser::digits_of((leaf_of(to) * down) + (to / shape_.rails % down));
}

IdRange<CableId> Clos::bundle_of(CableId cable) const {
  if (cable.index < shape_.nics) return {cable, 1};
  const std::size_t tier = std::ranges::upper_bound(first_cables_, cable.index) - first_cables_.begin() - 1;
  const std::uint32_t count = shape_.levels[tier - 1].uplinks();
  return {{cable.index - ((cable.index - first_cables_[tier]) % count)}, count};
}

std::uint32_t Clos::levels_between(std::uint32_t from, std::uint32_t to) const {
  std::uint32_t level = 0;
  for (from = leaf_of(from), to = leaf_of(to); from != to; ++level) {
    from = shape_.parent(level, from);
    to = shape_.parent(level, to);
  }
  return level;
}

std::pair<std::uint32_t, std::uint32_t> Clos::twins(std::size_t level, std::uint32_t position) const {
  if (level + 1 < shape_.levels.size()) return {position, position + 1};
  const std::uint32_t up = shape_.levels[level].up;
  const std::uint32_t same_lower = position - (position % up);
  const std::uint32_t same_upper = position - (position % shape_.parallel);
  return {std::max(same_lower, same_upper), std::min(same_lower + up, same_upper + shape_.parallel)};
}

namespace {

template <bool RailOptimized>
std::shared_ptr<const Topology> build(const TopologyRequest& request) {
  const SwitchPorts ports = request.ports();
  return std::make_shared<Clos>(fit_clos(request.fabric, ports, request.hosts(), RailOptimized), ports);
}

}  // namespace

const TopologyKind fat_tree_kind{"fat-tree", build<false>, {tiers_key()}};
const TopologyKind rail_optimized_kind{"rail-optimized", build<true>, {tiers_key()}};
const TopologyKind rail_only_kind{.name = "rail-only", .build = build<false>, .keys = {tiers_key()}, .rail_only = true};

}  // namespace lightcone
