#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "fabric/part_name.hpp"
#include "fabric/router.hpp"
#include "support.hpp"

namespace lightcone {
namespace {

std::vector<int> switches_by_tier(const Fabric& fabric) {
  std::vector<int> counts(fabric.spec().tiers.size());
  for (const Switch& one : fabric.inventory().switches) ++counts.at(one.position.tier);
  return counts;
}

TEST(ClosInventory, HasTheSwitchesOfThePublishedSuperPods) {
  const std::map<int, std::vector<int>> published{
      {1024, {32, 16}}, {2048, {64, 32}}, {4096, {128, 128, 64}}, {16384, {512, 512, 256}}};
  for (const auto& [gpus, switches] : published) {
    const Design design =
        design_of("fabric = { topology = 'rail-optimized', radix = 64 }", {fmt::format("cluster.nodes={}", gpus / 8)});
    EXPECT_EQ(switches_by_tier(design.fabric), switches);
    EXPECT_EQ(design.fabric.inventory().transceivers.size(), 2 * gpus * switches.size());
  }
}

TEST(ClosInventory, HasTheCountsOfTheTextbookFatTree) {
  // Al-Fares et al., with k = 8: k pods, k²/2 edge and aggregation switches, k²/4 cores, and k³/4 cables a tier.
  const Design design = design_of("cluster = { nodes = 128, gpus_per_node = 1 }\nfabric.radix = 8");
  EXPECT_EQ(switches_by_tier(design.fabric), (std::vector{32, 32, 16}));
  EXPECT_EQ(design.fabric.inventory().cables.size(), 3 * 128);
  EXPECT_EQ(design.fabric.inventory().regions, 8);
}

TEST(ClosInventory, HasNoTransceiversOnCopper) {
  const Design design = design_of("cluster.nodes = 16\nfabric = { radix = 8, media = ['dac', 'dr8'] }");
  EXPECT_EQ(design.fabric.inventory().transceivers.size(), 2 * 2 * 128);
}

/// The share of a transfer on each link, by the link's index.
using Shares = std::map<std::uint32_t, double>;

/// Empty if there is no route.
Shares shares_between(const Fabric& fabric, const Health& health, NicId from, NicId to) {
  const auto gpu_with = [&](NicId nic) { return fabric.cluster().gpus_of(fabric.node_of(nic)).first; };
  Route route;
  Router{fabric, health, Placement(fabric)}.find({gpu_with(from), gpu_with(to), from, to, true}, 0, route);
  Shares shares;
  if (!route.exists) return shares;
  for (const LinkSpan& span : route.spans) {
    for (const LinkId link : span.links) shares[link.index] += span.share;
  }
  return shares;
}

/// Lists the shortest paths between two NICs one by one, knowing only which cable joins which switches.
class ShortestPaths {
 public:
  ShortestPaths(const Inventory& inventory, const Health& health, NicId from, NicId to)
      : inventory_(inventory), health_(health), last_(inventory.nic_cables[to]) {
    const CableId first = inventory.nic_cables[from];
    measure_from(inventory.cables[last_].upper);
    length_ = distances_.at(inventory.cables[first].upper) + 2;
    if (health.alive(last_)) follow({inventory.link(first, Direction::up), inventory.cables[first].upper});
  }

  /// In links, whatever is dead.
  std::size_t length() const { return length_; }
  /// Of those that are healthy.
  int count() const { return count_; }
  Shares even_shares() const {
    Shares shares = crossings_;
    for (auto& [link, share] : shares) share /= count_;
    return shares;
  }

 private:
  struct Hop {
    LinkId link;
    SwitchId to;
  };

  std::vector<Hop> hops_from(SwitchId id) const {
    std::vector<Hop> hops;
    for (const CableId cable : inventory_.switches[id].uplinks) {
      hops.push_back({inventory_.link(cable, Direction::up), inventory_.cables[cable].upper});
    }
    if (inventory_.switches[id].position.tier == 0) return hops;
    for (const CableId cable : inventory_.switches[id].downlinks) {
      hops.push_back({inventory_.link(cable, Direction::down), {inventory_.cables[cable].lower}});
    }
    return hops;
  }

  void measure_from(SwitchId goal) {
    distances_[goal] = 0;
    for (std::deque queue{goal}; !queue.empty(); queue.pop_front()) {
      for (const Hop& hop : hops_from(queue.front())) {
        if (distances_.emplace(hop.to, distances_[queue.front()] + 1).second) queue.push_back(hop.to);
      }
    }
  }

  void follow(const Hop& hop) {
    if (!health_.alive(inventory_.cable_of(hop.link))) return;
    path_.push_back(hop.link);
    if (distances_[hop.to] == 0) {
      ++count_;
      ++crossings_[inventory_.link(last_, Direction::down).index];
      for (const LinkId link : path_) ++crossings_[link.index];
    }
    for (const Hop& next : hops_from(hop.to)) {
      if (distances_[next.to] < distances_[hop.to]) follow(next);
    }
    path_.pop_back();
  }

  const Inventory& inventory_;
  const Health& health_;
  CableId last_;
  std::map<SwitchId, std::size_t> distances_;
  std::vector<LinkId> path_;
  std::size_t length_ = 0;
  int count_ = 0;
  Shares crossings_;
};

/// A site has at least two NICs, and its last leaves and pods are seldom full.
std::string random_shape(Dice& dice) {
  const std::uint32_t radix = dice.one_of({4, 6, 8});
  const std::uint32_t tiers = dice.from_to(1, 4);
  const std::uint32_t gpus = dice.one_of({1, 2, 4});
  const std::uint32_t nics = dice.from_to(1, std::min(gpus, radix / 2));
  std::string ratios;
  std::uint32_t nodes = radix / nics;
  for (std::uint32_t tier = 1; tier < tiers; ++tier) {
    const std::uint32_t ratio = dice.one_of({1, 1, 2, 3});
    ratios += fmt::format("{}, ", ratio);
    nodes *= radix - (radix / (ratio + 1));
  }
  const std::uint32_t sites = dice.from_to(1, 3);
  nodes = dice.from_to(2, std::min(nodes, 100U));
  return fmt::format(
      "cluster = {{ sites = {}, nodes = {}, gpus_per_node = {} }}\n"
      "fabric = {{ topology = '{}', radix = {}, tiers = {}, oversubscription = [{}], nics_per_node = {} }}",
      sites, nodes, gpus, dice.one_of({"fat-tree", "rail-optimized"}), radix, tiers, ratios, nics);
}

/// Stops at the first shape that fails.
void for_random_shapes(int count, const Overrides& overrides, const std::function<void(const Design&, Dice&)>& check) {
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    Dice dice(seed);
    const std::string shape = random_shape(dice);
    SCOPED_TRACE(shape);
    check(design_of(shape, overrides), dice);
  }
}

TEST(ClosInventory, PortsAddUpAndNeverExceedTheRadix) {
  for_random_shapes(300, {}, [](const Design& design, Dice&) {
    const Inventory& inventory = design.fabric.inventory();
    const std::uint32_t radix = design.settings.table("fabric").need("radix").count(1, 8);
    std::size_t ports = 0;
    for (const SwitchId id : inventory.switches.ids()) {
      const Switch& one = inventory.switches[id];
      ports += one.uplinks.count + one.downlinks.size();
      ASSERT_LE(one.uplinks.count + one.downlinks.size(), radix);
      ASSERT_FALSE(one.downlinks.empty());
      for (const CableId cable : one.downlinks) ASSERT_EQ(inventory.cables[cable].upper.index, id.index);
      for (const CableId cable : one.uplinks) {
        ASSERT_EQ(inventory.cables[cable].lower, id.index);
        const Position above = inventory.switches[inventory.cables[cable].upper].position;
        ASSERT_EQ(above.tier, one.position.tier + 1);
        ASSERT_EQ(above.site, one.position.site);
      }
    }
    const std::size_t nics = design.fabric.cluster().nodes() * design.fabric.spec().nics_per_node;
    EXPECT_EQ(inventory.nic_cables.size(), nics);
    EXPECT_EQ(ports + nics, 2 * inventory.cables.size());
    EXPECT_EQ(inventory.transceivers.size(), 2 * inventory.cables.size());
  });
}

TEST(ClosInventory, EveryPartHasItsOwnKeyAndANameThatLeadsBackToIt) {
  using enum PartKind;
  for_random_shapes(40, {}, [](const Design& design, Dice& dice) {
    const Fabric& fabric = design.fabric;
    for (const PartKind kind : {gpu, node, nic, transceiver, link, network_switch, job, site}) {
      std::set<std::uint64_t> keys;
      for (Part part{kind, 0}; part.index < count_parts(fabric, kind); ++part.index) {
        ASSERT_TRUE(keys.insert(lasting_key(fabric, part)).second) << name_of(fabric, part);
      }
      for (int sample = 0; sample < 5; ++sample) {
        const Part part = random_part(fabric, kind, dice);
        const Part expected = kind == nic ? Part{link, fabric.inventory().nic_cables[{part.index}].index} : part;
        ASSERT_TRUE(part_named(fabric, name_of(fabric, part)) == expected) << name_of(fabric, part);
      }
    }
  });
}

/// Two NICs of one site, in a fabric with some dead cables.
struct Trial {
  const Fabric& fabric;
  const Health& health;
  NicId from;
  NicId to;

  Shares shares() const { return shares_between(fabric, health, from, to); }
  Shares healthy_shares() const { return shares_between(fabric, Health(fabric), from, to); }
  ShortestPaths paths() const { return {fabric.inventory(), health, from, to}; }
  bool avoids_dead_cables(const Shares& route) const {
    return std::ranges::all_of(route,
                               [&](const auto& use) { return health.alive(fabric.inventory().cable_of({use.first})); });
  }
};

void for_random_trials(const std::string& routing, const std::function<void(const Trial&)>& check) {
  for_random_shapes(200, {"fabric.routing=" + routing}, [&](const Design& design, Dice& dice) {
    const Fabric& fabric = design.fabric;
    Health health(fabric);
    const double dead_share = dice.one_of({0.0, 0.03, 0.2});
    for (const CableId cable : fabric.inventory().cables.ids()) {
      if (dice.chance(dead_share)) health.add({{PartKind::link, cable.index}});
    }
    const std::uint32_t per_site = fabric.cluster().nodes_per_site * fabric.spec().nics_per_node;
    for (int pair = 0; pair < 12 && !testing::Test::HasFailure(); ++pair) {
      const NicId first{per_site * dice.below(fabric.cluster().sites)};
      const std::uint32_t from = dice.below(per_site);
      const Trial trial{fabric, health, first + from, first + dice.other_than(from, per_site)};
      SCOPED_TRACE(fmt::format("from NIC {} to {}", trial.from.index, trial.to.index));
      check(trial);
    }
  });
}

/// All of the transfer leaves one NIC and reaches the other, and each switch passes on what it gets.
void expect_flow_is_conserved(const Trial& trial, const Shares& shares) {
  const Inventory& inventory = trial.fabric.inventory();
  std::map<std::pair<int, std::uint32_t>, double> surplus{{{0, trial.from.index}, 1}, {{0, trial.to.index}, -1}};
  for (const auto& [link, share] : shares) {
    const CableId id = inventory.cable_of({link});
    const Cable& cable = inventory.cables[id];
    const double upwards = inventory.link(id, Direction::up).index == link ? share : -share;
    surplus[{cable.position.tier, cable.lower}] -= upwards;
    surplus[{cable.position.tier + 1, cable.upper.index}] += upwards;
  }
  for (const auto& [place, amount] : surplus) EXPECT_NEAR(amount, 0, 1e-12) << "at height " << place.first;
}

TEST(ClosRoutes, AnEcmpRouteIsOneShortestPathThatAvoidsDeadCables) {
  for_random_trials("ecmp", [](const Trial& trial) {
    const Shares shares = trial.shares();
    if (shares.empty()) return;
    EXPECT_TRUE(trial.avoids_dead_cables(shares));
    EXPECT_EQ(shares.size(), trial.paths().length());
    for (const auto& [link, share] : shares) EXPECT_EQ(share, 1);
    expect_flow_is_conserved(trial, shares);
  });
}

TEST(ClosRoutes, OnlyFlowsOnADeadLinkRehash) {
  for_random_trials("ecmp", [](const Trial& trial) {
    const Shares before = trial.healthy_shares();
    EXPECT_EQ(trial.shares() == before, trial.avoids_dead_cables(before));
  });
}

TEST(ClosRoutes, AdaptiveSharesAvoidDeadCablesAndConserveFlow) {
  for_random_trials("adaptive", [](const Trial& trial) {
    const Shares shares = trial.shares();
    if (shares.empty()) return;
    EXPECT_TRUE(trial.avoids_dead_cables(shares));
    expect_flow_is_conserved(trial, shares);
  });
}

TEST(ClosRoutes, ARouteExistsExactlyWhenAShortestPathIsHealthy) {
  for (const char* routing : {"ecmp", "adaptive"}) {
    for_random_trials(routing,
                      [](const Trial& trial) { EXPECT_EQ(trial.shares().empty(), trial.paths().count() == 0); });
  }
}

/// Where some pairs of switches have more parallel links than others, an even share for each path would load healthy
/// links unevenly. The router keeps the links even there instead, which the next test checks.
TEST(ClosRoutes, AdaptiveRoutingGivesEachHealthyShortestPathAnEvenShare) {
  int compared = 0;
  for_random_trials("adaptive", [&](const Trial& trial) {
    const ClosShape& shape = trial.fabric.spec().clos;
    if (!shape.levels.empty() && shape.levels.back().up % shape.parallel != 0) return;
    ++compared;
    Shares shares = trial.shares();
    const Shares expected = trial.paths().even_shares();
    EXPECT_EQ(shares.size(), expected.size());
    for (const auto& [link, share] : expected) EXPECT_THAT(shares[link], close_to(share)) << "link " << link;
  });
  EXPECT_GT(compared, 1000);
}

TEST(ClosRoutes, AdaptiveRoutingLoadsAHealthyTierEvenly) {
  for_random_trials("adaptive", [](const Trial& trial) {
    const Inventory& inventory = trial.fabric.inventory();
    const Shares shares = trial.healthy_shares();
    EXPECT_EQ(shares.size(), ShortestPaths(inventory, Health(trial.fabric), trial.from, trial.to).even_shares().size());
    std::map<int, double> of_tier;
    for (const auto& [link, share] : shares) {
      const int tier = inventory.cables[inventory.cable_of({link})].position.tier;
      EXPECT_THAT(share, close_to(of_tier.emplace(tier, share).first->second));
    }
  });
}

TEST(ClosRoutes, APathMayComeDownThroughAnySwitchThatItsTopSwitchReaches) {
  // Two pods of four spines. Top switch 0 has two cables to each pod's spine 0, and two to its spine 1.
  const Design design = design_of("cluster.nodes = 6\nfabric = { radix = 8, oversubscription = [1, 3] }");
  Health health(design.fabric);
  for (const char* name : {"leaf/0/uplink/1", "leaf/0/uplink/2", "leaf/0/uplink/3", "leaf/6/uplink/0"}) {
    health.add({part_named(design.fabric, name)});
  }
  const Trial trial{design.fabric, health, {0}, {24}};
  ASSERT_EQ(trial.paths().count(), 4);
  EXPECT_EQ(trial.shares().size(), 6);
}

TEST(ClosRoutes, TwoLeavesThatEachLostFourDifferentUplinksOf32Share24Paths) {
  const Design design = design_of("cluster.nodes = 256\nfabric = { radix = 64, routing = 'adaptive' }");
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
