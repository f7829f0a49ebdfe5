#include "fabric/topologies/clos_wiring.hpp"

#include <algorithm>
#include <ranges>

#include "fabric/divisor.hpp"
#include "fabric/wiring.hpp"

namespace lightcone {
namespace {

/// Returns the first number below `count` that fails `holds`, or else `count`. All that hold come before the others.
template <class Predicate>
std::uint32_t first_failing(std::uint32_t count, const Predicate& holds) {
  return *std::ranges::partition_point(std::views::iota(0U, count), holds);
}

std::uint32_t count_switches(const ClosShape& shape) {
  std::uint32_t switches = shape.top_switches();
  for (const ClosShape::Level& level : shape.levels) switches += level.blocks * level.width;
  return switches;
}

/// This many leaves make up a region.
std::uint32_t region_leaves(const ClosShape& shape) {
  return shape.levels.size() > 1 ? shape.levels[1].down : shape.rails;
}

class ClosWiring final : public NetworkWiring {
 public:
  explicit ClosWiring(const ClosShape& shape)
      : NetworkWiring(shape.first_cables(), count_switches(shape),
                      shape.levels.empty() ? 1 : ceil_div(shape.levels[0].blocks, region_leaves(shape))),
        nics_(shape.nics),
        rails_(shape.levels.empty() ? 1 : shape.rails),
        leaf_ports_(shape.levels.empty() ? shape.nics : shape.levels[0].down),
        region_leaves_(region_leaves(shape)),
        parallel_(shape.parallel) {
    std::uint32_t pods = 1;
    for (const ClosShape::Level& level : shape.levels) {
      if (levels_.size() > 1) pods = static_cast<std::uint32_t>(std::min(1.0 * pods * level.down, 1.0 * regions()));
      levels_.push_back({Divisor(level.down), Divisor(level.up), Divisor(level.width), Divisor(level.uplinks()),
                         level.blocks, first_top_, pods});
      first_top_ += level.blocks * level.width;
    }
  }

  RegionId region_of_port(std::uint32_t port) const override { return leaf_of(port) / region_leaves_; }

  RegionId region_of_cable(std::uint32_t cable) const override {
    if (cable < nics_) return region_of_port(cable);
    const std::uint32_t level = tier_of(cable) - 1;
    return region_of_block(level, (cable - first_of_tier(level + 1)) / levels_[level].uplinks);
  }

  End lower_end(std::uint32_t cable) const override {
    if (cable < nics_) return {End::nic, cable};
    const std::uint32_t tier = tier_of(cable);
    const Level& level = levels_[tier - 1];
    return {End::network_switch, level.first_switch + ((cable - first_of_tier(tier)) / level.up)};
  }

  End upper_end(std::uint32_t cable) const override {
    if (cable < nics_) return {End::network_switch, leaf_of(cable)};
    const std::uint32_t tier = tier_of(cable);
    const std::uint32_t index = cable - first_of_tier(tier);
    const Divisor& uplinks = levels_[tier - 1].uplinks;
    if (tier == levels_.size()) return {End::network_switch, first_top_ + (index % uplinks / parallel_)};
    const Level& above = levels_[tier];
    return {End::network_switch, above.first_switch + (index / uplinks / above.down * uplinks) + (index % uplinks)};
  }

  Switch switch_at(std::uint32_t index) const override {
    const auto [tier, own] = locate(index);
    const Position position{own, 0, 0, static_cast<std::uint16_t>(tier)};
    if (tier == levels_.size()) return {position, 0, {}};
    const Level& level = levels_[tier];
    return {position,
            region_of_block(tier, own / level.width),
            {{first_of_tier(tier + 1) + (own * level.up)}, level.up.value()}};
  }

  std::uint32_t degree_of(End holder) const override {
    if (holder.kind == End::nic) return 1;
    if (levels_.empty()) return nics_;
    const auto [tier, own] = locate(holder.index);
    if (tier == levels_.size()) return levels_.back().blocks * parallel_of(own);
    const Level& level = levels_[tier];
    const std::uint32_t left = tier == 0 ? (nics_ / rails_) - (own / rails_ * level.down)
                                         : levels_[tier - 1].blocks - (own / level.width * level.down);
    return level.up.value() + std::min(level.down.value(), left);
  }

  std::uint32_t cable_at(End holder, std::uint32_t place) const override {
    if (holder.kind == End::nic) return holder.index;
    if (levels_.empty()) return place;
    const auto [tier, own] = locate(holder.index);
    if (tier == levels_.size()) {
      const std::uint32_t parallel = parallel_of(own);
      return first_of_tier(tier) + (place / parallel * levels_.back().uplinks) + (own * parallel_) + (place % parallel);
    }
    const Level& level = levels_[tier];
    if (place < level.up.value()) return first_of_tier(tier + 1) + (own * level.up) + place;
    // The switches that share the same ports or blocks below take their cables in turn.
    const Divisor& sharing = tier == 0 ? rails_ : level.width;
    const std::uint32_t below = (own / sharing * level.down) + (place - level.up.value());
    return first_of_tier(tier) + (below * sharing) + (own % sharing);
  }

  std::vector<IdRange<CableId>> cables_in(RegionId region) const override {
    std::vector<IdRange<CableId>> cables = port_cables_in(region);
    for (std::uint32_t level = 0; level < levels_.size(); ++level) {
      const auto blocks_before = [&](RegionId next) {
        return first_failing(levels_[level].blocks,
                             [&](std::uint32_t block) { return region_of_block(level, block) < next; });
      };
      const Divisor& uplinks = levels_[level].uplinks;
      const std::uint32_t first = blocks_before(region);
      append_range(cables,
                   {{first_of_tier(level + 1) + (first * uplinks)}, (blocks_before(region + 1) - first) * uplinks});
    }
    return cables;
  }

  /// Only the last switches of a tier can have fewer cables than the others.
  std::uint32_t switches_alike(std::uint32_t first) const override {
    const auto kind_of = [&](std::uint32_t index) {
      return std::pair(locate(index).tier, degree_of({End::network_switch, index}));
    };
    return first_failing(switches() - first,
                         [&](std::uint32_t step) { return kind_of(first + step) == kind_of(first); });
  }

 private:
  struct Level {
    Divisor down;
    Divisor up;
    Divisor width;
    Divisor uplinks;
    std::uint32_t blocks;
    std::uint32_t first_switch;
    std::uint32_t pods;  // in one block, from level 1 up
  };

  struct Located {
    std::uint32_t tier;
    std::uint32_t own;  // counts the switches of the tier
  };

  Located locate(std::uint32_t index) const {
    if (index >= first_top_) return {size32(levels_), index - first_top_};
    std::uint32_t tier = size32(levels_) - 1;
    while (index < levels_[tier].first_switch) --tier;
    return {tier, index - levels_[tier].first_switch};
  }

  std::uint32_t leaf_of(std::uint32_t port) const { return (port / rails_ / leaf_ports_ * rails_) + (port % rails_); }

  /// A block above the pods goes with its first pod.
  RegionId region_of_block(std::uint32_t level, std::uint32_t block) const {
    return level == 0 ? block / region_leaves_ : block * levels_[level].pods;
  }

  /// Returns how many cables a top switch has to each block below it.
  std::uint32_t parallel_of(std::uint32_t top) const {
    return std::min(parallel_.value(), levels_.back().uplinks.value() - (top * parallel_));
  }

  /// A pod may hold only some rails of a leaf group, and then only some ports of each of that group's nodes.
  std::vector<IdRange<CableId>> port_cables_in(RegionId region) const {
    std::vector<IdRange<CableId>> cables;
    const std::uint32_t first_leaf = region * region_leaves_;
    const std::uint32_t end_leaf = first_leaf + region_leaves_.value();
    for (std::uint32_t group = first_leaf / rails_; group * rails_ < end_leaf; ++group) {
      const std::uint32_t first_rail = std::max(first_leaf, group * rails_) - (group * rails_);
      const std::uint32_t end_rail = std::min(end_leaf - (group * rails_), rails_.value());
      const std::uint32_t end_host = std::min((group + 1) * leaf_ports_, nics_ / rails_);
      for (std::uint32_t host = group * leaf_ports_; host < end_host; ++host)
        append_range(cables, {{(host * rails_) + first_rail}, end_rail - first_rail});
    }
    return cables;
  }

  std::uint32_t nics_;
  Divisor rails_;
  Divisor leaf_ports_;
  Divisor region_leaves_;
  Divisor parallel_;
  std::vector<Level> levels_;
  std::uint32_t first_top_ = 0;
};

}  // namespace

std::shared_ptr<const NetworkWiring> wire_clos(const ClosShape& shape) { return std::make_shared<ClosWiring>(shape); }

}  // namespace lightcone
