#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "fabric/part_name.hpp"
#include "fabric/per_tier.hpp"
#include "shapes.hpp"

namespace lightcone {
namespace {

class Parts : public FamilyTest {
 protected:
  static void for_shapes(const std::function<void(const DesignPoint&)>& check) {
    const int count = GetParam() == Family::plain_clos ? 300 : GetParam() == Family::switched_torus ? 15 : 40;
    for_random_shapes(GetParam(), count, {}, [&](const DesignPoint& design, Dice&) { check(design); });
  }
};

/// Slower cables of one tier share a port.
std::uint32_t ports_in_use(const Fabric& fabric, SwitchId id) {
  std::map<int, double> tier_rates;
  const double port_rate =
      fabric.topology().facts().switch_tiers[fabric.inventory().switches[id].position.tier].port_rate.value;
  for (const CableId cable : fabric.inventory().cables_of(id)) {
    EXPECT_LE(fabric.tier_of(cable).line_rate.value, port_rate);
    tier_rates[fabric.inventory().cables[cable].position.tier] += fabric.tier_of(cable).line_rate.value;
  }
  double ports = 0;
  for (const auto& [tier, rate] : tier_rates) ports += std::ceil(rate / port_rate);
  return static_cast<std::uint32_t>(ports);
}

TEST_P(Parts, NoSwitchUsesMorePortsThanItHas) {
  for_shapes([](const DesignPoint& design) {
    const Fabric& fabric = design.fabric;
    const PerTier radices(design.settings.table("fabric").find("radix"));
    for (const SwitchId id : fabric.inventory().switches.ids()) {
      const std::optional<Value> radix = radices.find(fabric.inventory().switches[id].position.tier);
      // A circuit switch has two ports for each cube.
      ASSERT_LE(ports_in_use(fabric, id), radix ? radix->count(1, 16) : fabric.cluster().gpus_per_site() / 32);
    }
    EXPECT_EQ(fabric.inventory().switches.empty(), GetParam() == Family::torus);
  });
}

/// One for each plane, or two for each dimension of a torus.
std::size_t cables_of_a_nic(Family family, const DesignPoint& design) {
  if (!is_torus(family)) return design.fabric.spec().planes;
  return 2 * std::ranges::count_if(torus_sizes(design), [](std::uint32_t size) { return size > 1; });
}

TEST_P(Parts, EveryCableEndIsPluggedIntoOnePortOfItsOwnNetwork) {
  for_shapes([](const DesignPoint& design) {
    const Fabric& fabric = design.fabric;
    const Inventory& inventory = fabric.inventory();
    std::vector<int> ends(inventory.cables.size());
    const auto plug = [&](CableId id, End holder, Part part) {
      const Cable& cable = inventory.cables[id];
      ++ends[id.index];
      EXPECT_TRUE((cable.lower == holder || cable.upper == holder) && cable.position.site == site_of(fabric, part));
    };
    ASSERT_EQ(inventory.nics, fabric.cluster().nodes() * (fabric.spec().nics_per_node + fabric.spec().spare_rails));
    const std::size_t each = cables_of_a_nic(GetParam(), design);
    for (const NicId nic : IdRange<NicId>{{0}, inventory.nics}) {
      ASSERT_EQ(inventory.cables_of(nic).size(), each);
      for (const CableId id : inventory.cables_of(nic)) plug(id, {End::nic, nic.index}, {PartKind::nic, nic.index});
    }
    for (const SwitchId one : inventory.switches.ids()) {
      for (const CableId id : inventory.cables_of(one)) {
        plug(id, {End::network_switch, one.index}, {PartKind::network_switch, one.index});
        ASSERT_TRUE(inventory.cables[id].position.network == inventory.switches[one].position.network);
      }
    }
    for (const GpuId gpu : IdRange<GpuId>{{0}, fabric.cluster().gpus()}) {
      for (const CableId id : inventory.cables_of(gpu))
        plug(id, {End::scale_up_port, gpu.index}, {PartKind::gpu, gpu.index});
    }
    // The switches of scale-up are not in the inventory, nor are the NICs that a rail-only fabric's last domain lacks.
    const FabricSpec& spec = fabric.spec();
    const std::uint32_t lacking = (spec.rails() - (spec.nics_per_site() % spec.rails())) % spec.rails();
    const auto is_loose = [](const Cable& cable) { return cable.lower.kind == End::other_host; };
    std::uint32_t loose = 0;
    for (const CableId id : inventory.cables.ids()) loose += is_loose(inventory.cables[id]) ? 1 : 0;
    EXPECT_EQ(loose, lacking * spec.planes * spec.cluster.sites);
    for (const CableId id : inventory.cables.ids())
      ASSERT_EQ(ends[id.index], inventory.scale_up_cables.contains(id) || is_loose(inventory.cables[id]) ? 1 : 2);
  });
}

/// How many transceivers of each kind a cable has, at its lower end and at its upper end.
using Optics = std::array<std::array<int, 3>, 2>;

Optics optics_due(const Fabric& fabric, CableId id) {
  const Medium::Kind medium = fabric.tier_of(id).medium.kind;
  Optics optics{};
  for (const bool upper : {false, true}) {
    const Cable& cable = fabric.inventory().cables[id];
    const bool at_switch = (upper ? cable.upper : cable.lower).kind == End::network_switch;
    if (medium == Medium::Kind::copper || (at_switch && fabric.inventory().leaves.empty())) continue;
    optics[upper ? 1 : 0] = at_switch && medium == Medium::Kind::cpo ? std::array{0, 1, 1} : std::array{1, 0, 0};
  }
  return optics;
}

TEST_P(Parts, EveryOpticalCableEndIsInOneModuleOrInOneEngineWithOneLaser) {
  for_shapes([](const DesignPoint& design) {
    const Inventory& inventory = design.fabric.inventory();
    std::vector<Optics> optics(inventory.cables.size());
    for (const TransceiverId id : inventory.transceivers.ids()) {
      const End holder = inventory.holder_of(id);
      for (const CableId cable : inventory.cables_of(id)) {
        const bool upper = holder.kind == End::scale_up_port ? inventory.transceivers[id].upper
                                                             : inventory.cables[cable].upper == holder;
        ASSERT_TRUE(upper || inventory.cables[cable].lower == holder);
        ++optics[cable.index][upper ? 1 : 0][static_cast<std::size_t>(inventory.transceivers[id].kind)];
      }
    }
    for (const CableId id : inventory.cables.ids()) ASSERT_EQ(optics[id.index], optics_due(design.fabric, id));
    if (GetParam() == Family::plain_clos) {
      EXPECT_EQ(inventory.transceivers.size(), 2 * inventory.cables.size());
    }
  });
}

/// A NIC's name stands for its first cable.
void expect_names_lead_back(const Fabric& fabric, const std::vector<Part>& parts) {
  for (Part part : parts) {
    const std::string name = name_of(fabric, part);
    if (part.kind == PartKind::nic) part = {PartKind::link, fabric.inventory().cables_of(NicId{part.index})[0].index};
    ASSERT_TRUE(part_named(fabric, name) == part) << name;
  }
}

TEST_P(Parts, EachHasItsOwnKeyAndANameThatLeadsBackToIt) {
  using enum PartKind;
  for_random_shapes(GetParam(), GetParam() == Family::switched_torus ? 10 : 40, {},
                    [](const DesignPoint& design, Dice& dice) {
                      const Fabric& fabric = design.fabric;
                      std::vector<Part> parts;
                      for (const PartKind kind : {gpu, node, nic, transceiver, link, network_switch, job, site}) {
                        std::set<std::uint64_t> keys;
                        for (Part part{kind, 0}; part.index < count_parts(fabric, kind); ++part.index) {
                          ASSERT_TRUE(keys.insert(stable_key(fabric, part)).second) << name_of(fabric, part);
                        }
                        for (std::size_t sample = 0; sample < std::min<std::size_t>(keys.size(), 20); ++sample)
                          parts.push_back(random_part(fabric, kind, dice));
                      }
                      expect_names_lead_back(fabric, parts);
                    });
}

INSTANTIATE_TEST_SUITE_P(Fabric, Parts, all_families(), family_name);

}  // namespace
}  // namespace lightcone
