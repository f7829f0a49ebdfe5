// Tests the parts of tori and dragonflies, the traffic of all pairs on a torus, and how a job is laid onto one.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "fabric/topologies/box_flows.hpp"
#include "fabric/wiring.hpp"
#include "shapes.hpp"
#include "workload/scheduler/torus_layout.hpp"

namespace lightcone {
namespace {

using torus::Box;
using torus::BoxTraffic;
using torus::Point;
using torus::ways;

using Wirings = FamilyTest;

TEST_P(Wirings, ListTheCablesOfEachHolderAndRegionAsTheirEndsSay) {
  for_random_shapes(GetParam(), 20, {}, [](const DesignPoint& design, Dice& /*dice*/) {
    const std::shared_ptr<const NetworkWiring> wiring = design.fabric.topology().wiring();
    std::map<std::pair<End::Kind, std::uint32_t>, std::vector<std::uint32_t>> by_holder;
    std::vector<std::vector<std::uint32_t>> by_region(wiring->regions());
    for (const bool lower : {true, false}) {
      for (std::uint32_t cable = 0; cable < wiring->cables(); ++cable) {
        const End end = lower ? wiring->lower_end(cable) : wiring->upper_end(cable);
        by_holder[{End::Kind{end.kind}, std::uint32_t{end.index}}].push_back(cable);
        if (lower) by_region.at(wiring->region_of_cable(cable)).push_back(cable);
      }
    }
    for (const auto& [key, cables] : by_holder) {
      const End holder{key.first, key.second};
      ASSERT_EQ(wiring->degree_of(holder), cables.size());
      for (std::uint32_t place = 0; place < cables.size(); ++place)
        ASSERT_EQ(wiring->cable_at(holder, place), cables[place]);
    }
    for (RegionId region = 0; region < wiring->regions(); ++region) {
      std::vector<std::uint32_t> listed;
      for (const IdRange<CableId> range : wiring->cables_in(region)) {
        for (const CableId cable : range) listed.push_back(cable.index);
      }
      ASSERT_EQ(listed, by_region[region]);
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Graphs, Wirings, testing::Values(Family::dragonfly, Family::torus, Family::switched_torus),
                         family_name);

/// The first `members` places each send 1 to each.
BoxTraffic all_to_all(const Box& box, std::uint32_t members) {
  BoxTraffic traffic(box);
  std::fill_n(traffic.sends.begin(), members, 1);
  traffic.gets = traffic.sends;
  return traffic;
}

Box whole(const Point& sizes) { return {sizes, {true, true, true}}; }

void kill_link(BoxTraffic& traffic, std::uint32_t hop) {
  traffic.weights[hop] = traffic.weights[(traffic.ends[hop] * ways) + ((hop % ways) ^ 1)] = 0;
}

/// Returns the load of the busiest link by the approximation, over the exact one.
double busiest_ratio(const BoxTraffic& traffic) {
  return std::ranges::max(approximate_flows(traffic).value()) / std::ranges::max(exact_flows(traffic).value().flows);
}

TEST(ApproximateFlows, AreExactForEvenTrafficOnAHealthyTorus) {
  for (const Point sizes : {Point{2, 1, 1}, {7, 1, 1}, {2, 3, 1}, {4, 5, 6}, {2, 2, 9}}) {
    const BoxTraffic traffic = all_to_all(whole(sizes), torus::volume(sizes));
    EXPECT_THAT(approximate_flows(traffic).value(),
                testing::Pointwise(testing::DoubleNear(1e-9), exact_flows(traffic).value().flows));
  }
}

TEST(ApproximateFlows, LoadTheBusiestLinkAboutAsExactOnesDo) {
  Dice dice(1);
  const std::vector<std::pair<Box, std::uint32_t>> cases{{whole({12, 12, 12}), 0},
                                                         {whole({8, 12, 20}), 1},
                                                         {whole({12, 12, 12}), 30},
                                                         {whole({40, 40, 1}), 3},
                                                         {{{16, 16, 10}, {true, true, false}}, 1},
                                                         {{{14, 15, 16}, {false, false, false}}, 0}};
  for (const auto& [box, dead] : cases) {
    BoxTraffic traffic = all_to_all(box, box.places() - (dead == 0 ? 50 : 0));
    for (std::uint32_t left = dead; left > 0; --left) {
      const std::uint32_t hop = dice.below(traffic.ends.size());
      if (traffic.ends[hop] != hop / ways) kill_link(traffic, hop);
    }
    EXPECT_NEAR(busiest_ratio(traffic), 1, 0.1) << fmt::format("{} with {} dead links", box.sizes, dead);
  }
}

TEST(ApproximateFlows, KeepOffDeadLinksAndCarryAllThatCrossesEachCut) {
  BoxTraffic traffic = all_to_all(whole({6, 6, 6}), 216);
  for (std::uint32_t way = 0; way < 4; ++way) kill_link(traffic, way);
  const std::vector<double> flows = approximate_flows(traffic).value();
  double crossing = 0;
  for (std::uint32_t place = 0; place < 216; place += 6) crossing += flows[place * ways];
  // Each of a cut's 36 links would carry 216 × 6 / 8.
  EXPECT_NEAR(crossing, 36 * 162, 1e-6);
  for (std::uint32_t way = 0; way < 4; ++way) EXPECT_EQ(flows[way], 0);
}

TEST(ApproximateFlows, LeaveATorusThatHasLostHalfOfACutToTheExactOnes) {
  BoxTraffic traffic = all_to_all(whole({8, 2, 1}), 16);
  kill_link(traffic, 0);
  EXPECT_FALSE(approximate_flows(traffic).has_value());
}

Fabric torus_of(const Point& sizes, std::uint32_t gpus_per_node) {
  return design_of(fmt::format("cluster = {{ sites = 2, nodes = {}, gpus_per_node = {}, gpu = 'tpu-v4' }}\n"
                               "fabric = {{ topology = 'torus', dimensions = {} }}",
                               torus::volume(sizes) / gpus_per_node, gpus_per_node, sizes))
      .fabric;
}

TEST(TorusLayout, GivesEachNodeOfASiteOnePlace) {
  Dice dice(2);
  int laid = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const Point sizes{dice.one_of({2U, 4U, 12U, 24U}), 2 * dice.from_to(1U, 12U), dice.from_to(1U, 20U)};
    const Fabric fabric = torus_of(sizes, dice.one_of({1U, 2U, 4U}));
    const std::uint32_t nodes = fabric.cluster().nodes_per_site;
    const IdVector<NodeId, NodeId> hosts =
        lay_onto_torus(fabric, nodes - dice.below(ceil_div(nodes, 8)), dice.one_of({1, 2, 6, 8}), dice.from_to(1, 8));
    if (hosts.empty()) continue;
    ++laid;
    EXPECT_EQ(std::set(hosts.begin(), hosts.end()).size(), 2 * nodes);
    for (const NodeId home : hosts.ids()) ASSERT_EQ(hosts[home].index / nodes, home.index / nodes);
  }
  EXPECT_GT(laid, 30);
}

TEST(TorusLayout, PutsStagesSideBySideAndSparesNearby) {
  const Fabric fabric = torus_of({40, 40, 64}, 8);
  const IdVector<NodeId, NodeId> hosts = lay_onto_torus(fabric, 12'544, 8, 16);
  const auto links_between = [&](std::uint32_t one, std::uint32_t other) {
    return fabric.topology().distance(8 * hosts[{one}].index, 8 * hosts[{other}].index);
  };
  double to_spares = 0;
  for (std::uint32_t home = 0; home < 12'544; ++home) {
    ASSERT_EQ(links_between(home, (home / 16 * 16) + ((home + 1) % 16)), 1) << home;
    std::uint32_t nearest = UINT32_MAX;
    for (std::uint32_t spare = 12'544; spare < 12'800; ++spare) nearest = std::min(nearest, links_between(home, spare));
    to_spares += nearest / 12'544.0;
  }
  // Each of 16 spare bricks has a cube of 18.6 GPUs a side to serve, in which the mean way to the middle is 14 links.
  EXPECT_LT(to_spares, 14);
}

}  // namespace
}  // namespace lightcone
