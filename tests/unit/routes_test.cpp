#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "program/load.hpp"
#include "trial.hpp"

namespace lightcone {
namespace {

using Hop = PlainGraph::Hop;
using Vertex = PlainGraph::Vertex;
using Routes = FamilyTest;

std::string routed(std::string_view mode) { return fmt::format("fabric.routing={}", mode); }

void expect_all_hang_together(const std::vector<Hop>& hops, Vertex source) {
  std::set reached{source};
  for (std::size_t before = 0; before < reached.size();) {
    before = reached.size();
    for (const Hop& hop : hops) {
      if (reached.contains(hop.from)) reached.insert(hop.to);
    }
  }
  for (const Hop& hop : hops) EXPECT_TRUE(reached.contains(hop.from)) << "vertex " << hop.from;
}

/// In each plane an equal share leaves one NIC and reaches the other, and every vertex passes on what it gets.
void expect_flow_is_conserved(const Trial& trial, const Way& way, Shares shares) {
  std::map<std::pair<std::uint32_t, Vertex>, double> surplus;
  for (const auto& [plane, paths] : way.planes) {
    surplus[{plane, way.from.index}] = 1.0 / size32(way.planes);
    surplus[{plane, way.to.index}] = -1.0 / size32(way.planes);
  }
  const std::vector<Hop> hops = trial.graph.hops_in(shares);
  for (const Hop& hop : hops) {
    const double share = shares[hop.links.front().index];
    EXPECT_GT(share, 0);
    EXPECT_NEAR(shares[hop.links.back().index], share, 1e-12) << "through a circuit switch";
    EXPECT_TRUE(hop.from == way.from.index || trial.graph.forwards(hop.from));
    surplus[{hop.plane, hop.from}] -= share;
    surplus[{hop.plane, hop.to}] += share;
    for (const LinkId link : hop.links) shares.erase(link.index);
  }
  for (const auto& [place, amount] : surplus) EXPECT_NEAR(amount, 0, 1e-12) << "at vertex " << place.second;
  EXPECT_EQ(shares, way.scale_up);
  expect_all_hang_together(hops, way.from.index);
}

TEST_P(Routes, ExistWheneverAPathIsHealthyAndConserveFlowOnLiveLinks) {
  for (const char* mode : routing_modes) {
    std::map<bool, int> outcomes;
    for_random_trials(GetParam(), {routed(mode)}, [&](const Trial& trial) {
      const std::optional<Way> way = trial.way();
      ASSERT_EQ(trial.route().exists, way.has_value());
      ++outcomes[way.has_value()];
      const Shares shares = trial.shares();
      EXPECT_TRUE(trial.avoids_dead_links(shares));
      expect_flow_is_conserved(trial, way.value_or(Way{}), shares);
    });
    EXPECT_GT(outcomes[true], 100);
    EXPECT_GT(outcomes[false], 0);
  }
}

TEST_P(Routes, OfOneMinimalFlowAreOneShortestPathInEachPlane) {
  for (const char* mode : {"ecmp", "static"}) {
    const Overrides overrides{routed(mode), "fabric.queue_pairs=1", "fabric.non_minimal_routes=0"};
    for_random_trials(GetParam(), overrides, [](const Trial& trial) {
      const std::optional<Way> way = trial.way();
      if (!way) return;
      const Shares shares = trial.shares();
      std::map<std::uint32_t, std::size_t> lengths;
      for (const Hop& hop : trial.graph.hops_in(shares)) {
        ++lengths[hop.plane];
        EXPECT_EQ(shares.at(hop.links.front().index), 1.0 / size32(way->planes));
      }
      for (const auto& [plane, paths] : way->planes) EXPECT_EQ(lengths[plane], paths.length());
    });
  }
}

TEST_P(Routes, ChangeOnlyForFlowsOnADeadLink) {
  for (const char* mode : {"ecmp", "static", "flowlet"}) {
    for_random_trials(GetParam(), {routed(mode)}, [](const Trial& trial) {
      const Shares before = trial.healthy_shares();
      EXPECT_EQ(trial.shares() == before, trial.avoids_dead_links(before));
    });
  }
}

TEST_P(Routes, DoNotChangeWithTheRepairOfCablesThatTheyDidNotAvoid) {
  for (const char* mode : routing_modes) {
    for_random_trials(GetParam(), {routed(mode)}, [](const Trial& trial) {
      const Inventory& inventory = trial.design.fabric.inventory();
      const Route route = trial.route();
      Health repaired(trial.design.fabric);
      for (const CableId cable : std::set(route.avoided.begin(), route.avoided.end())) {
        ASSERT_FALSE(trial.router.health.alive(cable));
        const End end = inventory.cables[cable].lower;
        // One of a GPU's scale-up cables stands for them all.
        const auto same =
            end.kind == End::scale_up_port ? inventory.cables_of(GpuId{end.index}) : IdRange<CableId>{cable, 1};
        for (const CableId one : same) repaired.add({{PartKind::link, one.index}});
      }
      expect_same_shares(trial.under(repaired).shares(), shares_of(route.spans));
    });
  }
}

/// True unless the top of a Clos gives some pairs of switches more parallel links than others, or joins several
/// switches of a block. An even share for each path would load healthy links unevenly there, so the router keeps the
/// links even instead.
bool has_an_even_top(const Fabric& fabric) {
  const std::vector<SwitchTier>& tiers = fabric.topology().facts().switch_tiers;
  if (tiers.size() == 1) return true;
  std::vector<std::uint32_t> up(tiers.size());
  std::uint32_t top_cables = 0;
  for (const SwitchId id : fabric.inventory().switches.ids()) {
    const Switch one = fabric.inventory().switches[id];
    if (one.position.site > 0 || one.position.network > 0) break;
    up[one.position.tier] = one.uplinks.count;
    if (one.position.tier + 2U == tiers.size()) top_cables += one.uplinks.count;
  }
  up.pop_back();
  std::uint32_t blocks = top_cables;
  for (const std::uint32_t count : up) blocks /= count;
  return up.back() % (tiers.back().ports / blocks) == 0;
}

/// The leaves that a healthy route visits between its first and its last.
std::set<Vertex> waypoints_of(const Trial& trial, const Way& way, std::uint32_t plane) {
  const Inventory& inventory = trial.design.fabric.inventory();
  const Health healthy(trial.design.fabric);
  Trial between_nics = trial.under(healthy);
  const auto home_of = [&](NicId nic) {
    const Fabric& fabric = trial.design.fabric;
    return fabric.nics_of(trial.router.placement.home_of(fabric.node_of(nic)).value())[fabric.place_of(nic)];
  };
  between_nics.transfer.from_nic = home_of(way.from);
  between_nics.transfer.to_nic = home_of(way.to);
  const std::vector<Hop> hops = trial.graph.hops_in(between_nics.shares());
  std::set<Vertex> leaves;
  std::set<RegionId> groups;
  for (const Hop& hop : hops) {
    if (hop.plane != plane || !trial.graph.forwards(hop.to)) continue;
    const Switch& one = inventory.switches[{hop.to - inventory.nics}];
    if (one.position.tier > 0) continue;
    leaves.insert(hop.to);
    groups.insert(one.region);
  }
  const std::size_t others = groups.size() < 2 ? 0 : (inventory.regions / trial.design.fabric.cluster().sites) - 2;
  for (const NicId nic : {way.from, way.to}) {
    for (const Hop& hop : trial.graph.hops_from(nic.index)) leaves.erase(hop.to);
  }
  const std::size_t asked = trial.design.settings.table("fabric").need("non_minimal_routes").count(1, 8);
  EXPECT_EQ(leaves.size(), std::min(asked, others));
  if (others > 0) {
    EXPECT_EQ(groups.size(), leaves.size() + 2);
  }
  return leaves;
}

/// Equal shares for the direct way, and for the way through each waypoint that can be reached.
Shares with_detours(const Trial& trial, const Way& way, std::uint32_t plane) {
  Shares sum = way.planes.at(plane).even_shares();
  int ways = 1;
  for (const Vertex leaf : waypoints_of(trial, way, plane)) {
    const ShortestPaths there(trial.graph, trial.router.health, plane, way.from.index, leaf);
    if (there.count() == 0) continue;
    ++ways;
    add_shares(there.even_shares(), 1, sum);
    add_shares(ShortestPaths(trial.graph, trial.router.health, plane, leaf, way.to.index).even_shares(), 1, sum);
  }
  for (auto& [link, share] : sum) share /= ways;
  return sum;
}

TEST_P(Routes, IfAdaptiveGiveEachHealthyShortestPathAnEvenShare) {
  int compared = 0;
  for_random_trials(GetParam(), {routed("adaptive")}, [&](const Trial& trial) {
    if (is_clos(trial.family) && !has_an_even_top(trial.design.fabric)) return;
    ++compared;
    const Way way = trial.way().value_or(Way{});
    Shares expected = way.scale_up;
    for (const auto& [plane, paths] : way.planes) {
      add_shares(trial.family == Family::non_minimal_dragonfly ? with_detours(trial, way, plane) : paths.even_shares(),
                 1.0 / size32(way.planes), expected);
    }
    expect_same_shares(trial.shares(), expected);
  });
  EXPECT_GT(compared, GetParam() == Family::plain_clos ? 1000 : 100);
}

/// A link that fades must carry ever less, and in the end nothing, wherever there is a way round it that is as short.
TEST_P(Routes, IfAdaptiveTreatAVerySlowLinkAsADeadOne) {
  int compared = 0;
  const Overrides overrides{routed("adaptive"), "fabric.non_minimal_routes=0"};
  for_random_trials(GetParam(), overrides, [&](const Trial& trial) {
    const Fabric& fabric = trial.design.fabric;
    const Shares healthy = trial.healthy_shares();
    const auto forks =
        std::ranges::find_if(healthy, [&](const auto& use) { return use.second * fabric.spec().planes < 0.6; });
    if (forks == healthy.end() || fabric.inventory().is_scale_up({forks->first})) return;
    const Part cable{PartKind::link, fabric.inventory().cable_of({forks->first}).index};
    Shares dead = trial.under(Health(fabric, std::array{Impairment{cable}})).shares();
    for (const auto& [link, share] : trial.under(Health(fabric, std::array{Impairment{cable, 1e-8F}})).shares())
      EXPECT_NEAR(share, dead[link], 1e-6) << "link " << link;
    ++compared;
  });
  EXPECT_GT(compared, 20);
}

void expect_load_is_the_sum_of_its_routes(const Router& router, const Pattern& pattern) {
  Shares sums;
  Seconds longest{};
  Route route;
  for (const Transfer& transfer : pattern.transfers) {
    router.find(transfer, 0, route);
    add_shares(shares_of(route.spans), 1, sums);
    longest = std::max(longest, route.latency);
  }
  double rate = std::numeric_limits<double>::infinity();
  for (const auto& [link, share] : sums) rate = std::min(rate, router.health.least_rate({{link}, 1}).value / share);

  Program program;
  program.add_channel({pattern}, {{{{0}, {1}}}});
  const Load load = route_pattern(program, {0}, router);
  expect_same_shares(shares_of(load.spans), sums);
  EXPECT_THAT(load.rate.value, close_to(rate, 1e-9));
  EXPECT_EQ(load.latency.count(), longest.count());
  std::uint32_t end = 0;
  for (const LinkSpan& span : load.spans) {
    EXPECT_GE(span.links.first.index, std::exchange(end, span.links[span.links.count].index));
    for (const LinkId link : span.links) {
      ASSERT_EQ(router.fabric.region_of(link), router.fabric.region_of(span.links.first));
      ASSERT_EQ(router.fabric.payload_rate(link).value, router.fabric.payload_rate(span.links.first).value);
    }
  }
}

TEST_P(Routes, PoolIntoALoadThatAgreesWithSumsOverSingleLinks) {
  for (const char* mode : routing_modes) {
    for_random_shapes(GetParam(), 8, {routed(mode)}, [](const DesignPoint& design, Dice& dice) {
      const Fabric& fabric = design.fabric;
      Health health = random_damage(fabric, dice);
      for (int slow = 0; slow < 8; ++slow) health.add({random_part(fabric, PartKind::link, dice), 0.125F});
      const Placement placement = random_placement(fabric, dice);
      const Router router{fabric, health, placement};
      Pattern pattern;
      Route route;
      for (int pair = 0; pair < 30; ++pair) {
        const auto [from, to] = random_pair(fabric, dice);
        router.find(direct_transfer(fabric, from, to), 0, route);
        if (route.exists) pattern.transfers.push_back(direct_transfer(fabric, from, to));
      }
      if (!pattern.transfers.empty()) expect_load_is_the_sum_of_its_routes(router, pattern);
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Fabric, Routes, all_families(), family_name);

TEST(TorusRoutes, IfStaticTakeTheDimensionsInOrder) {
  for (const Family family : {Family::torus, Family::switched_torus}) {
    int turns = 0;
    for_random_trials(family, {routed("static")}, [&](const Trial& trial) {
      const std::array sizes = family == Family::torus ? torus_sizes(trial.design) : std::array{4U, 4U, 4U};
      const std::vector<Hop> hops = trial.graph.hops_in(trial.healthy_shares());
      std::map<Vertex, int> arrivals;  // along which dimension
      const auto dimension_of = [&](const Hop& hop) {
        if (hop.from % sizes[0] != hop.to % sizes[0]) return 0;
        return hop.from / sizes[0] % sizes[1] != hop.to / sizes[0] % sizes[1] ? 1 : 2;
      };
      for (const Hop& hop : hops) arrivals[hop.to] = dimension_of(hop);
      for (const Hop& hop : hops) {
        if (!arrivals.contains(hop.from)) continue;
        EXPECT_LE(arrivals[hop.from], dimension_of(hop));
        turns += arrivals[hop.from] < dimension_of(hop) ? 1 : 0;
      }
    });
    EXPECT_GT(turns, 100);
  }
}

}  // namespace
}  // namespace lightcone
