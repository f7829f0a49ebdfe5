#include "collectives/group_shape.hpp"

#include <algorithm>
#include <array>

#include "collectives/torus_lines.hpp"

namespace lightcone {
namespace {

using Subgroup = std::span<const GpuId>;

std::uint32_t port_of(const Fabric& fabric, GpuId gpu) { return fabric.spec().port_of(fabric.nic_of(gpu), 0).index; }
std::uint32_t top_level(const Fabric& fabric) { return size32(fabric.topology().facts().blocks) + 2; }

/// Joins neighbouring subgroups into the larger subgroups of `level`.
std::vector<Subgroup> join(const Fabric& fabric, const std::vector<Subgroup>& subgroups, std::uint32_t level) {
  const auto key = [&](GpuId gpu) -> std::uint32_t {
    if (level == 1) return fabric.cluster().domain_of(gpu).index;
    return level == top_level(fabric) ? 0 : port_of(fabric, gpu) / fabric.topology().facts().blocks[level - 2].ports;
  };
  std::vector<Subgroup> joined;
  for (const Subgroup subgroup : subgroups) {
    if (joined.empty() || key(subgroup[0]) != key(joined.back()[0])) {
      joined.push_back(subgroup);
    } else {
      joined.back() = {joined.back().begin(), subgroup.end()};
    }
  }
  return joined;
}

std::vector<GroupShape::Level> levels_of(const Fabric& fabric, const Group& group) {
  std::vector<GroupShape::Level> levels;
  std::vector<Subgroup> subgroups = subgroups_of(fabric, group, 0);
  for (std::uint32_t number = 0; subgroups.size() > 1; ++number) {
    std::vector<Subgroup> parents = join(fabric, subgroups, number + 1);
    GroupShape::Level level{number, 1, 0, 0, 0};
    auto subgroup = subgroups.begin();
    for (const Subgroup parent : parents) {
      const auto end = std::find_if(subgroup, subgroups.end(), [&](Subgroup one) { return one[0] > parent.back(); });
      const auto count = static_cast<std::uint32_t>(end - subgroup);
      level.most_subgroups = std::max(level.most_subgroups, count);
      if (subgroup == subgroups.begin()) level.first_subgroups = count;
      for (; subgroup != end; ++subgroup) {
        level.heaviest = std::max(level.heaviest, (count - 1.0) / count / size32(*subgroup));
        level.subgroup_ranks = std::max(level.subgroup_ranks, size32(*subgroup));
      }
    }
    if (level.most_subgroups > 1) levels.push_back(level);
    subgroups = std::move(parents);
  }
  return levels;
}

std::optional<GroupShape::Torus> torus_of(const Fabric& fabric, const Group& group) {
  const auto [lines, capacities] = torus_lines_of(fabric, group);
  if (lines.empty()) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(capacities);
  GroupShape::Torus torus{least, 0, 0, 0, least == most && std::ranges::all_of(lines, &TorusLine::closed)};
  std::array<std::uint32_t, 3> hops{};
  double weights = 0;
  for (const TorusLine& line : lines) {
    hops.at(line.axis) = std::max(hops.at(line.axis), line.hops());
    torus.longest_stride = std::max(torus.longest_stride, line.stride);
    weights += line.capacity() * size32(line.ranks);
    torus.mean_stride += line.capacity() * size32(line.ranks) * line.stride;
  }
  torus.hops = hops[0] + hops[1] + hops[2];
  torus.mean_stride /= weights;
  return torus;
}

}  // namespace

std::vector<Subgroup> subgroups_of(const Fabric& fabric, const Group& group, std::uint32_t level) {
  std::vector<Subgroup> subgroups;
  subgroups.reserve(group.size());
  for (const GpuId& gpu : group) subgroups.emplace_back(&gpu, 1);
  for (std::uint32_t above = 1; above <= level; ++above) subgroups = join(fabric, subgroups, above);
  return subgroups;
}

std::vector<Island> islands_of(const Fabric& fabric, const Group& group) {
  std::vector<Island> islands;
  for (const Subgroup gpus : subgroups_of(fabric, group, 1)) {
    Island& island = islands.emplace_back(Island{gpus, {0}});
    for (std::uint32_t place = 1; place < gpus.size(); ++place) {
      if (fabric.nic_of(gpus[place]) != fabric.nic_of(gpus[place - 1])) island.entries.push_back(place);
    }
  }
  return islands;
}

std::uint32_t channels_of(const Fabric& fabric, const std::vector<Island>& islands) {
  std::uint32_t channels = fabric.spec().transport.most_nics;
  for (const Island& island : islands) channels = std::min(channels, size32(island.entries));
  return channels;
}

GroupShape::GroupShape(const Fabric& given, std::span<const Group> groups) : fabric(&given) {
  const Group* widest_spread = &groups.front();
  for (const Group& group : groups) {
    const std::vector<Island> islands = islands_of(given, group);
    if (islands.size() <= domains) continue;
    const Island& largest = *std::ranges::max_element(islands, {}, &Island::size);
    widest_spread = &group;
    ranks = size32(group);
    domains = size32(islands);
    widest = largest.size();
    widest_nics = size32(largest.entries);
    channels = channels_of(given, islands);
    first_port = port_of(given, islands.front().gpus[0]);
    last_port = port_of(given, islands.back().gpus[0]);
  }
  levels = levels_of(given, *widest_spread);
  if (crosses()) torus = torus_of(given, *widest_spread);
}

Rate GroupShape::scale_up_rate() const {
  const Cluster& cluster = fabric->cluster();
  const double links = cluster.has_mesh() ? widest - 1 : 1;
  return cluster.scale_up_link_rate() * links * fabric->spec().transport.scale_up_efficiency;
}

PathEstimate GroupShape::path_estimate(double islands) const {
  if (!crosses()) return {};
  return fabric->topology().path_estimate(first_port, last_port, islands * ports_apart());
}

}  // namespace lightcone
