#include "fabric/clos.hpp"

namespace lightcone {
namespace {

class SiteBuilder {
 public:
  SiteBuilder(const FabricSpec& spec, std::uint32_t site, Inventory& inventory)
      : spec_(spec), shape_(spec.clos), inventory_(inventory), site_(site), first_region_(inventory.regions) {}

  void build() {
    add_switches();
    add_nic_cables();
    for (std::uint32_t level = 0; level < shape_.levels.size(); ++level) add_uplinks(level);
    inventory_.regions = inventory_.switches[inventory_.leaves.back()].region + 1;
  }

 private:
  Position position(std::uint32_t tier, std::uint32_t index) const {
    return {static_cast<std::uint16_t>(site_), static_cast<std::uint16_t>(tier), index};
  }

  /// A block above the pods goes with its first pod.
  RegionId region_of(std::uint32_t level, std::uint32_t block) const {
    if (level == 0) return first_region_ + (shape_.levels.size() > 1 ? shape_.parent(0, block) : block / shape_.rails);
    for (; level > 1; --level) block *= shape_.levels[level].down;
    return first_region_ + block;
  }

  void add_switches() {
    for (std::uint32_t tier = 0; tier < shape_.tiers(); ++tier) {
      const bool top = tier == shape_.levels.size();
      const std::uint32_t count = top ? shape_.top_switches() : shape_.levels[tier].blocks * shape_.levels[tier].width;
      first_switches_.push_back(inventory_.switches.next_id());
      for (std::uint32_t index = 0; index < count; ++index) {
        if (tier == 0) inventory_.leaves.push_back(inventory_.switches.next_id());
        const RegionId region = top ? first_region_ : region_of(tier, index / shape_.levels[tier].width);
        inventory_.switches.push_back({position(tier, index), region, {}, {}});
      }
    }
  }

  void add_nic_cables() {
    for (std::uint32_t nic = 0; nic < shape_.nics; ++nic) {
      const SwitchId leaf = first_switches_[0] + shape_.leaf_of(nic);
      if (nic % spec_.nics_per_node == 0) inventory_.node_regions.push_back(inventory_.switches[leaf].region);
      const NicId id = inventory_.nic_cables.next_id();
      inventory_.nic_cables.push_back(inventory_.cables.next_id());
      add_cable({position(0, nic), inventory_.node_regions.back(), id.index, leaf});
    }
  }

  void add_uplinks(std::uint32_t index) {
    const ClosShape::Level& level = shape_.levels[index];
    const bool to_top = index + 1 == shape_.levels.size();
    for (std::uint32_t cable = 0; cable < level.blocks * level.uplinks(); ++cable) {
      const SwitchId lower = first_switches_[index] + cable / level.up;
      const std::uint32_t place = cable % level.uplinks();
      const std::uint32_t upper =
          to_top ? place / shape_.parallel : (shape_.parent(index, cable / level.uplinks()) * level.uplinks()) + place;
      Switch& below = inventory_.switches[lower];
      if (cable % level.up == 0) below.uplinks = {inventory_.cables.next_id(), level.up};
      add_cable({position(index + 1, cable), below.region, lower.index, first_switches_[index + 1] + upper});
    }
  }

  void add_cable(const Cable& cable) {
    const CableId id = inventory_.cables.next_id();
    inventory_.cables.push_back(cable);
    inventory_.switches[cable.upper].downlinks.push_back(id);
    if (spec_.tiers[cable.position.tier].medium.has_transceivers) {
      inventory_.transceivers.insert(inventory_.transceivers.end(), 2, id);
    }
  }

  const FabricSpec& spec_;
  const ClosShape& shape_;
  Inventory& inventory_;
  std::uint32_t site_;
  RegionId first_region_;
  std::vector<SwitchId> first_switches_;  // of each tier
};

}  // namespace

Inventory Clos::build_inventory(const FabricSpec& spec) const {
  Inventory inventory;
  inventory.cables.reserve(cables_);
  for (std::uint32_t site = 0; site < spec.cluster.sites; ++site) SiteBuilder(spec, site, inventory).build();
  return inventory;
}

}  // namespace lightcone
