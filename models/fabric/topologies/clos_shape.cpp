#include "fabric/topologies/clos_shape.hpp"

#include <fmt/format.h>

#include <cmath>

namespace lightcone {
namespace {

constexpr std::uint32_t most_tiers = 24;

double nics_held(const SwitchPorts& ports, const Hosts& hosts, std::uint32_t rails, std::uint32_t tiers) {
  double leaves = ports.radix(tiers - 1);
  if (tiers == 1) return leaves;
  for (std::uint32_t level = 1; level + 1 < tiers; ++level) leaves *= ports.cables(level, hosts, rails).down;
  return std::floor(leaves / rails) * rails * ports.cables(0, hosts, rails).down;
}

/// Rails need spines above them, and so do pods.
std::uint32_t fewest_tiers(const Settings& fabric, const SwitchPorts& ports, const Hosts& hosts, std::uint32_t rails) {
  std::uint32_t tiers = rails > 1 ? 2 : 1;
  if (ports.has_pods() && fabric.need("pod_nodes").count(1, UINT32_MAX) < hosts.count * hosts.nodes_each) tiers = 3;
  while (nics_held(ports, hosts, rails, tiers) < hosts.ports()) {
    if (++tiers <= most_tiers) continue;
    ports.refuse_radix(fmt::format("{} tiers of these do not hold {} NICs; use a larger radix", most_tiers,
                                   with_commas(hosts.ports())));
  }
  return tiers;
}

}  // namespace

std::vector<std::uint32_t> ClosShape::first_cables() const {
  std::vector<std::uint32_t> firsts{0, nics};
  for (const Level& level : levels) firsts.push_back(firsts.back() + (level.blocks * level.uplinks()));
  return firsts;
}

Settings::Key tiers_key() { return {"tiers", kinds::whole(1, most_tiers)}; }

ClosShape fit_clos(const Settings& fabric, const SwitchPorts& ports, const Hosts& hosts, bool rail_optimized) {
  ClosShape shape{hosts.ports(), rail_optimized ? hosts.ports_each : 1, {}, 1};
  const std::uint32_t fewest = fewest_tiers(fabric, ports, hosts, shape.rails);
  const Value stated_tiers = fabric.get("tiers", fewest);
  const std::uint32_t tiers = stated_tiers.count(1, most_tiers);
  if (const double held = nics_held(ports, hosts, shape.rails, tiers); held < shape.nics) {
    stated_tiers.refuse(fmt::format(
        "with radix {} that holds {} NICs, but a network has {}; use {} tiers or a larger radix",
        ports.radix(tiers - 1), with_commas(static_cast<std::uint64_t>(held)), with_commas(shape.nics), fewest));
  }
  if (tiers < 3 && fewest >= 3 && ports.has_pods())
    stated_tiers.refuse("several pods need a third tier; use 3, or leave pod_nodes out");

  if (tiers == 1) fabric.set_aside({"oversubscription"}, "one tier of switches holds all NICs, and has no uplinks");

  double cables = shape.nics;
  for (std::uint32_t index = 0; index + 1 < tiers; ++index) {
    const auto [down, up] = ports.cables(index, hosts, shape.rails);
    const std::uint32_t blocks = index == 0 ? ceil_div(shape.nics / shape.rails, down) * shape.rails
                                            : ceil_div(shape.levels.back().blocks, down);
    const std::uint32_t width = index == 0 ? 1 : shape.levels.back().uplinks();
    cables += 1.0 * blocks * width * up;
    if (cables * hosts.networks > most_cables) {
      stated_tiers.refuse(fmt::format("needs over {} cables; {} tiers would do", with_commas(most_cables), fewest));
    }
    shape.levels.push_back({down, up, blocks, width});
  }
  if (tiers > 1) shape.parallel = ports.radix(tiers - 1) / shape.levels.back().blocks;
  return shape;
}

}  // namespace lightcone
