#include "fabric/topology.hpp"

#include <algorithm>
#include <stdexcept>

namespace lightcone {

std::string level_name(std::uint32_t level) {
  return level == 0 ? "leaf" : level == 1 ? "spine" : level == 2 ? "core" : "core " + std::to_string(level - 1);
}

TierPlan tier_up_to(std::uint32_t level, Rate rate) {
  const Metres length{level == 0 ? 10.0 : level == 1 ? 50.0 : 100.0};
  // A path has one switch fewer than links, so its two NIC links count half a switch each.
  return {level_name(level), rate, "pluggable", length, level == 0 ? 0.5 : 1};
}

bool Topology::spread_all_pairs(const Network& /*network*/, std::span<const PortShare> /*demands*/,
                                Route& /*route*/) const {
  throw std::logic_error("a topology with leaves spreads all pairs leaf by leaf");
}

PathEstimate Topology::path_estimate(std::uint32_t first, std::uint32_t last, double distance) const {
  PathEstimate path_estimate;
  for (const Block& block : facts_.blocks) {
    if (first / block.ports == last / block.ports) break;
    const double leaving = std::min(1.0, distance / block.ports);
    path_estimate = {std::max(path_estimate.congestion, leaving / block.taper),
                     path_estimate.mean_links + (2 * leaving), path_estimate.most_links + 2};
  }
  return path_estimate;
}

}  // namespace lightcone
