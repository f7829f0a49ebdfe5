#include "fabric/clos_shape.hpp"

#include <fmt/core.h>

#include <cmath>

namespace lightcone {
namespace {

constexpr std::uint32_t most_tiers = 24;
constexpr std::uint32_t most_cables = 40'000'000;

}  // namespace

std::vector<Value> per_tier(const Settings& fabric, std::string_view key) {
  const std::optional<Value> value = fabric.find(key);
  if (!value) return {};
  return value->is_list() ? value->list() : std::vector{*value};
}

ClosSettings::ClosSettings(const Settings& fabric)
    : fabric_(fabric),
      radix_(fabric.get("radix", 64).count(2, 1 << 20)),
      oversubscription_(per_tier(fabric, "oversubscription")) {
  if (const auto tiers = fabric.find("tiers")) tiers_ = tiers->count(1, most_tiers);
  for (std::size_t level = 0; level < oversubscription_.size(); ++level) ports(level);
}

ClosShape::Level ClosSettings::ports(std::size_t level) const {
  const double ratio = level < oversubscription_.size() ? oversubscription_[level].number(0.1, 1e6) : 1;
  const auto up = static_cast<std::uint32_t>((radix_ / (ratio + 1)) + 1e-9);
  if (up == 0) oversubscription_[level].refuse(fmt::format("leaves no port of {} for uplinks", radix_));
  return {radix_ - up, up, 0, 0};
}

double ClosSettings::leaves_held(std::uint32_t tiers) const {
  double leaves = radix_;
  for (std::uint32_t level = 1; level + 1 < tiers; ++level) leaves *= ports(level).down;
  return leaves;
}

ClosShape ClosSettings::fit(const Cluster& cluster, std::uint32_t nics_per_node, bool rail_optimized) const {
  ClosShape shape{cluster.nodes_per_site * nics_per_node, rail_optimized ? nics_per_node : 1, {}, 1};
  const auto nics_held = [&](std::uint32_t tiers) {
    return tiers == 1 ? radix_ : std::floor(leaves_held(tiers) / shape.rails) * shape.rails * ports(0).down;
  };
  std::uint32_t fewest = shape.rails > 1 ? 2 : 1;
  while (nics_held(fewest) < shape.nics) {
    if (++fewest > most_tiers) fabric_.need("radix").refuse("too few ports for this many NICs; use larger switches");
  }
  const std::uint32_t tiers = tiers_.value_or(fewest);
  const Value tiers_key = fabric_.get("tiers", tiers);
  if (nics_held(tiers) < shape.nics) {
    tiers_key.refuse(fmt::format("with radix {} that holds {} NICs, but a site has {}; use {} tiers or a larger radix",
                                 radix_, with_commas(static_cast<std::uint64_t>(nics_held(tiers))),
                                 with_commas(shape.nics), fewest));
  }

  double cables = shape.nics;
  for (std::uint32_t index = 0; index + 1 < tiers; ++index) {
    ClosShape::Level level = ports(index);
    level.blocks = index == 0 ? ceil_div(shape.nics / shape.rails, level.down) * shape.rails
                              : ceil_div(shape.levels.back().blocks, level.down);
    level.width = index == 0 ? 1 : shape.levels.back().uplinks();
    cables += 1.0 * level.blocks * level.width * level.up;
    if (cables * cluster.sites > most_cables) {
      tiers_key.refuse(fmt::format("needs over {} cables; {} tiers would do", with_commas(most_cables), fewest));
    }
    shape.levels.push_back(level);
  }
  if (tiers > 1) shape.parallel = radix_ / shape.levels.back().blocks;
  return shape;
}

}  // namespace lightcone
