// The parts of a dragonfly+, which follow from its shape. A global cable belongs to the lower of its two groups.

#include <algorithm>
#include <cmath>

#include "fabric/topologies/dragonfly.hpp"
#include "fabric/wiring.hpp"

namespace lightcone {

class DragonflyPlus::Parts final : public NetworkWiring {
 public:
  explicit Parts(const DragonflyPlus& shape)
      : NetworkWiring(tier_starts(shape), shape.leaves_ + (shape.groups_ * shape.spines_), shape.groups_),
        shape_(shape) {}

  RegionId region_of_port(std::uint32_t port) const override { return shape_.leaf_of(port) / shape_.group_leaves_; }

  RegionId region_of_cable(std::uint32_t cable) const override {
    if (cable < shape_.ports_) return region_of_port(cable);
    return is_global(cable) ? global_at(cable).lower : leaf_below(cable) / shape_.group_leaves_;
  }

  End lower_end(std::uint32_t cable) const override {
    if (cable < shape_.ports_) return {End::nic, cable};
    if (!is_global(cable)) return {End::network_switch, leaf_below(cable)};
    const auto [lower, upper, number] = global_at(cable);
    return spine_of(lower, shape_.first_global(lower, upper) + number);
  }

  End upper_end(std::uint32_t cable) const override {
    if (cable < shape_.ports_) return {End::network_switch, shape_.leaf_of(cable)};
    if (!is_global(cable)) return spine_of(region_of_cable(cable), cable - shape_.ports_);
    const auto [lower, upper, number] = global_at(cable);
    return spine_of(upper, shape_.first_global(upper, lower) + number);
  }

  Switch switch_at(std::uint32_t index) const override {
    if (index < shape_.leaves_) return {{index}, index / shape_.group_leaves_, {{uplink(index, 0)}, shape_.spines_}};
    return {{index - shape_.leaves_, 0, 0, 1}, (index - shape_.leaves_) / shape_.spines_, {}};
  }

  std::uint32_t degree_of(End holder) const override {
    if (holder.kind == End::nic) return 1;
    if (holder.index < shape_.leaves_)
      return shape_.spines_ + std::min(shape_.leaf_ports_, shape_.ports_ - (holder.index * shape_.leaf_ports_));
    const std::uint32_t own = holder.index - shape_.leaves_;
    return shape_.leaves_in(own / shape_.spines_) + globals_of(own % shape_.spines_, shape_.groups_ - 1);
  }

  /// A spine has its cables to later groups, then those from its leaves, and then those from earlier groups.
  std::uint32_t cable_at(End holder, std::uint32_t place) const override {
    if (holder.kind == End::nic) return holder.index;
    if (holder.index < shape_.leaves_) {
      return place < shape_.spines_ ? uplink(holder.index, place)
                                    : (holder.index * shape_.leaf_ports_) + place - shape_.spines_;
    }
    const std::uint32_t group = (holder.index - shape_.leaves_) / shape_.spines_;
    const std::uint32_t spine = (holder.index - shape_.leaves_) % shape_.spines_;
    const std::uint32_t later = globals_of(spine, shape_.groups_ - 1 - group);
    const std::uint32_t leaves = shape_.leaves_in(group);
    if (place >= later && place < later + leaves) return uplink((group * shape_.group_leaves_) + place - later, spine);
    return shape_.global_hop(group, spine + ((place < later ? place : place - leaves) * shape_.spines_)).cable;
  }

  std::vector<IdRange<CableId>> cables_in(RegionId group) const override {
    const std::uint32_t first_leaf = group * shape_.group_leaves_;
    const std::uint32_t first_port = first_leaf * shape_.leaf_ports_;
    const std::uint32_t leaves = shape_.leaves_in(group);
    std::vector<IdRange<CableId>> cables{
        {{first_port}, std::min(leaves * shape_.leaf_ports_, shape_.ports_ - first_port)}};
    append_range(cables, {{uplink(first_leaf, 0)}, leaves * shape_.spines_});
    for (std::uint32_t upper = group + 1; upper < shape_.groups_; ++upper)
      append_range(cables,
                   {{shape_.global_hop(group, shape_.first_global(group, upper)).cable}, shape_.between_groups_});
    return cables;
  }

 private:
  /// The two groups of a global cable, and its number among those between them.
  struct Global {
    std::uint32_t lower;
    std::uint32_t upper;
    std::uint32_t number;
  };

  static std::vector<std::uint32_t> tier_starts(const DragonflyPlus& shape) {
    const std::uint32_t globals = shape.ports_ + (shape.leaves_ * shape.spines_);
    return {0, shape.ports_, globals, globals + (shape.groups_ * (shape.groups_ - 1) / 2 * shape.between_groups_)};
  }

  bool is_global(std::uint32_t cable) const { return cable >= first_of_tier(2); }
  std::uint32_t leaf_below(std::uint32_t cable) const { return (cable - shape_.ports_) / shape_.spines_; }
  std::uint32_t uplink(std::uint32_t leaf, std::uint32_t spine) const {
    return shape_.local_hop(leaf, spine, Direction::up).cable;
  }

  /// Cables are dealt round a group's spines. This returns the spine that gets the one at `place`.
  End spine_of(std::uint32_t group, std::uint32_t place) const {
    return {End::network_switch, shape_.spine_vertex(group, place % shape_.spines_) - shape_.ports_};
  }

  /// Counts a spine's cables to the next so many groups.
  std::uint32_t globals_of(std::uint32_t spine, std::uint32_t groups) const {
    return ((groups * shape_.between_groups_) + shape_.spines_ - 1 - spine) / shape_.spines_;
  }

  Global global_at(std::uint32_t cable) const {
    const std::uint32_t index = cable - first_of_tier(2);
    const std::uint32_t pair = index / shape_.between_groups_;
    const auto upper = static_cast<std::uint32_t>((1 + std::sqrt(1 + (8.0 * pair))) / 2);
    return {pair - (upper * (upper - 1) / 2), upper, index % shape_.between_groups_};
  }

  DragonflyPlus shape_;
};

std::shared_ptr<const NetworkWiring> DragonflyPlus::wiring() const { return std::make_shared<Parts>(*this); }

}  // namespace lightcone
