#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "trial.hpp"

namespace lightcone {
namespace {

std::vector<int> switches_by_tier(const Fabric& fabric) {
  std::vector<int> counts(fabric.spec().tiers.size());
  for (const SwitchId id : fabric.inventory().switches.ids())
    ++counts.at(fabric.inventory().switches[id].position.tier);
  return counts;
}

TEST(ClosInventory, HasTheSwitchesOfThePublishedSuperPods) {
  const std::map<int, std::vector<int>> published{
      {1024, {32, 16}}, {2048, {64, 32}}, {4096, {128, 128, 64}}, {16384, {512, 512, 256}}};
  for (const auto& [gpus, switches] : published) {
    const DesignPoint design =
        design_of("fabric = { topology = 'rail-optimized', radix = 64 }", {fmt::format("cluster.nodes={}", gpus / 8)});
    EXPECT_EQ(switches_by_tier(design.fabric), switches);
    EXPECT_EQ(design.fabric.inventory().transceivers.size(), 2 * gpus * switches.size());
  }
}

TEST(ClosInventory, HasTheCountsOfTheTextbookFatTree) {
  // Al-Fares et al., with k = 8: k pods, k²/2 edge and aggregation switches, k²/4 cores, and k³/4 cables a tier.
  const DesignPoint design = design_of("cluster = { nodes = 128, gpus_per_node = 1 }\nfabric.radix = 8");
  EXPECT_EQ(switches_by_tier(design.fabric), (std::vector{32, 32, 16}));
  EXPECT_EQ(design.fabric.inventory().cables.size(), 3 * 128);
  EXPECT_EQ(design.fabric.inventory().regions, 8);
}

TEST(ClosInventory, HasNoTransceiversOnCopper) {
  const DesignPoint design = design_of("cluster.nodes = 16\nfabric = { radix = 8, media = ['dac', 'dr8'] }");
  EXPECT_EQ(design.fabric.inventory().transceivers.size(), 2 * 2 * 128);
}

constexpr std::array clos_families{Family::plain_clos, Family::fat_tree, Family::rail_optimized, Family::rail_only};

void expect_switch_joins_neighbouring_tiers(const Inventory& inventory, SwitchId id) {
  const Switch& one = inventory.switches[id];
  const End own{End::network_switch, id.index};
  ASSERT_GT(inventory.cables_of(id).size(), one.uplinks.count);
  for (const CableId cable : inventory.cables_of(id)) {
    ASSERT_TRUE(one.uplinks.contains(cable) || inventory.cables[cable].upper == own);
  }
  for (const CableId cable : one.uplinks) {
    ASSERT_TRUE(inventory.cables[cable].lower == own);
    const Position above = inventory.switches[{inventory.cables[cable].upper.index}].position;
    ASSERT_TRUE(above.tier == one.position.tier + 1);
  }
}

TEST(ClosInventory, EverySwitchHasCablesFromBelowAndItsUplinksLeadOneTierUp) {
  for (const Family family : clos_families) {
    for_random_shapes(family, family == Family::plain_clos ? 300 : 30, {}, [](const DesignPoint& design, Dice&) {
      const Inventory& inventory = design.fabric.inventory();
      for (const SwitchId id : inventory.switches.ids()) expect_switch_joins_neighbouring_tiers(inventory, id);
    });
  }
}

/// Between two NICs of a packed job. Empty if there is no route.
Shares shares_between(const Fabric& fabric, const Health& health, NicId from, NicId to) {
  Route route;
  Router{fabric, health, Placement(fabric)}.find({fabric.gpu_of(from), fabric.gpu_of(to), from, to, true}, 0, route);
  return shares_of(route.spans);
}

TEST(ClosRoutes, AdaptiveRoutingLoadsAHealthyTierEvenly) {
  for (const Family family : clos_families) {
    for_random_trials(family, {"fabric.routing=adaptive"}, [](const Trial& trial) {
      const Inventory& inventory = trial.design.fabric.inventory();
      const Shares shares = trial.healthy_shares();
      const Way way = trial.under(Health(trial.design.fabric)).way().value();
      std::size_t links = way.scale_up.size();
      for (const auto& [plane, paths] : way.planes) links += paths.even_shares().size();
      EXPECT_EQ(shares.size(), links);
      std::map<int, double> of_tier;
      for (const auto& [link, share] : shares) {
        if (inventory.is_scale_up({link})) continue;
        const int tier = inventory.cables[inventory.cable_of({link})].position.tier;
        EXPECT_THAT(share, close_to(of_tier.emplace(tier, share).first->second));
      }
    });
  }
}

/// The most transfers that share a link, when every NIC sends to its like a fixed number of nodes further on.
double worst_collision_of_shifts(const Fabric& fabric) {
  const Health health(fabric);
  const std::uint32_t nics = fabric.inventory().nics;
  double worst = 0;
  for (std::uint32_t nodes = 1; nodes < fabric.cluster().nodes(); ++nodes) {
    Shares sums;
    for (const NicId nic : IdRange<NicId>{{0}, nics}) {
      add_shares(shares_between(fabric, health, nic, {(nic.index + (nodes * fabric.spec().nics_per_node)) % nics}), 1,
                 sums);
    }
    for (const auto& [link, sum] : sums) worst = std::max(worst, sum * fabric.spec().planes);
  }
  return worst;
}

TEST(ClosRoutes, StaticRoutingHasNoCollisionsForShiftsOverWholePods) {
  // Zahavi, "D-Mod-K routing providing non-blocking traffic for shift permutations on real life fat trees", 2010.
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Dice dice(seed);
    const std::uint32_t half = dice.from_to(2, 4);
    const std::uint32_t tiers = dice.from_to(2, half == 2 ? 4 : 3);
    const bool rails = tiers > 2 && dice.chance(0.5);
    const std::uint32_t gpus = rails ? half : 1;
    std::uint32_t nics = dice.from_to(2, 2 * half);
    for (std::uint32_t tier = 1; tier < tiers; ++tier) nics *= half;
    const std::string shape = fmt::format(
        "cluster = {{ nodes = {}, gpus_per_node = {} }}\n"
        "fabric = {{ topology = '{}', radix = {}, tiers = {}, planes = {}, routing = 'static' }}",
        nics / gpus, gpus, rails ? "rail-optimized" : "fat-tree", 2 * half, tiers, dice.from_to(1, 2));
    EXPECT_EQ(worst_collision_of_shifts(design_of(shape).fabric), 1) << shape;
  }
}

TEST(ClosRoutes, APathMayComeDownThroughAnySwitchThatItsTopSwitchReaches) {
  // Two pods of four spines. Top switch 0 has two cables to each pod's spine 0, and two to its spine 1.
  const DesignPoint design = design_of("cluster.nodes = 6\nfabric = { radix = 8, oversubscription = [1, 3] }");
  Health health(design.fabric);
  for (const char* name : {"leaf/0/uplink/1", "leaf/0/uplink/2", "leaf/0/uplink/3", "leaf/6/uplink/0"}) {
    health.add({part_named(design.fabric, name)});
  }
  ASSERT_EQ(ShortestPaths(PlainGraph(design, Placement(design.fabric)), health, 0, 0, 24).count(), 4);
  EXPECT_EQ(shares_between(design.fabric, health, {0}, {24}).size(), 6);
}

TEST(ClosRoutes, TwoLeavesThatEachLostFourDifferentUplinksOf32Share24Paths) {
  const DesignPoint design = design_of("cluster.nodes = 256\nfabric = { radix = 64, routing = 'adaptive' }");
  Health health(design.fabric);
  for (int uplink = 0; uplink < 8; ++uplink) {
    health.add({part_named(design.fabric, fmt::format("leaf/{}/uplink/{}", uplink % 2, 3 * uplink))});
  }
  const Shares shares = shares_between(design.fabric, health, {0}, {32});
  EXPECT_EQ(shares.size(), 2 + (2 * 24));
  for (const auto& [link, share] : shares) {
    const bool of_nic = design.fabric.inventory().cables[design.fabric.inventory().cable_of({link})].position.tier == 0;
    EXPECT_THAT(share, close_to(of_nic ? 1 : 1.0 / 24));
  }
}

}  // namespace
}  // namespace lightcone
