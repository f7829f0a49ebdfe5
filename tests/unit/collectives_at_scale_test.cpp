// Tests collectives on racks, on thousands of GPUs, on tori and on meshes.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <tuple>

#include "collectives/alternative.hpp"
#include "collectives/communicator.hpp"
#include "collectives/lone_collective.hpp"
#include "flow/flow_model.hpp"
#include "support.hpp"

namespace lightcone {
namespace {

using enum Collective;

constexpr Bytes gigabyte{1e9};

Fabric fabric_of(std::string_view cluster, std::string_view fabric) {
  return design_of(fmt::format("cluster = {{ {} }}\nfabric = {{ routing = 'adaptive', {} }}", cluster, fabric)).fabric;
}

Group every(std::uint32_t stride, std::uint32_t count) {
  Group group;
  for (std::uint32_t rank = 0; rank < count; ++rank) group.push_back({rank * stride});
  return group;
}

double time_of(const Fabric& fabric, const Group& group, Collective collective, Bytes size = gigabyte,
               Algorithm algorithm = Algorithm::automatic) {
  const Program program = lone_program(fabric, group, {collective, size, algorithm}).program;
  return simulate_flows(Team(), program, fabric, Placement(fabric), {}).duration.count();
}

std::string_view chosen(const Fabric& fabric, const Group& group, Collective collective, Bytes size) {
  std::vector<Pattern> patterns;
  return Communicator(fabric, {group}, Algorithm::automatic, patterns).choice(collective, size).algorithm.name;
}

/// A random cluster, and some numbers of its GPUs. They grow by one GPU within the first domain, and then by whole
/// domains. A domain that is partly filled has fewer NICs, and so is rightly slower than a full one.
struct GrowingGroups {
  GrowingGroups(Dice& dice, std::string_view transport) {
    const auto [gpu, per_node, in_domain] =
        dice.one_of<std::tuple<const char*, std::uint32_t, std::uint32_t>>({{"a100-80gb", 8, 8},
                                                                            {"h100-sxm", 8, 8},
                                                                            {"h100-sxm", 4, 4},
                                                                            {"h100-sxm", 1, 1},
                                                                            {"b200", 8, 8},
                                                                            {"gb200", 4, 72}});
    domain = in_domain;
    const std::uint32_t domains = std::min(1500 / domain, 300U);
    cluster = fmt::format("gpu = '{}', nodes = {}, gpus_per_node = {}, scale_up_gpus = {}", gpu,
                          domains * domain / per_node, per_node, domain);
    const char* topology = dice.one_of({"fat-tree", "rail-optimized"});
    network = fmt::format("topology = '{}', transport = {}, link_rate = '{} Gb/s'", topology, transport,
                          dice.one_of({100, 400, 800}));
    counts = {2, std::max(domain, 2U), 2 * domain, 3 * domain, 128 * domain, 129 * domain};
    counts.insert({dice.from_to(2, std::max(domain, 2U)), dice.from_to(2, domains) * domain});
    std::erase_if(counts, [&](std::uint32_t count) { return count > domains * domain; });
  }

  /// Only a group within one domain can be beaten by more than 2.5%. When NVSwitch reduces, each port moves 1 + 1/g
  /// buffers for g GPUs. And ideal NICs relieve scale-up of one transfer in g.
  void expect_no_gain(Collective collective, Bytes size, double gain_by_another_choice) const {
    const Fabric fabric = fabric_of(cluster, network);
    std::vector<std::pair<std::string, double>> bounds;
    for (const std::uint32_t count : counts) {
      std::vector<Pattern> patterns;
      const Choice choice =
          Communicator(fabric, {every(1, count)}, Algorithm::automatic, patterns).choice(collective, size);
      const std::string name = fmt::format("{} {}", name_of(choice.algorithm), name_of(choice.protocol));
      const double time = time_of(fabric, every(1, count), collective, size);
      for (const auto& [earlier, least] : bounds) {
        EXPECT_GE(time * (earlier == name ? 1 : gain_by_another_choice), least)
            << cluster << ", " << network << ", " << name_of(collective) << " of " << size.value << " on " << count
            << " by " << name << " after " << earlier;
      }
      const bool can_be_beaten = count <= domain && (collective == all_reduce || fabric.spec().transport.ideal);
      bounds.emplace_back(name, time * (can_be_beaten ? 0.87 : 0.975));
    }
  }

  std::string cluster;
  std::string network;
  std::uint32_t domain;
  std::set<std::uint32_t> counts;
};

void expect_no_gain_from_more_ranks(std::initializer_list<const char*> transports, double gain_by_another_choice) {
  Dice dice(20);
  for (int trial = 0; trial < 24; ++trial) {
    const GrowingGroups groups(dice, dice.one_of(transports));
    for (const Collective collective : {all_reduce, all_gather, all_to_all, broadcast})
      groups.expect_no_gain(collective, {std::round(std::pow(10, dice.uniform(3, 10.5)))}, gain_by_another_choice);
  }
}

TEST(MoreRanks, NeverMakeACollectiveMuchFaster) {
  expect_no_gain_from_more_ranks(
      {"'ideal'", "{ base = 'infiniband', tuning = 'fastest' }", "{ base = 'roce', tuning = 'fastest' }",
       "{ base = 'efa', tuning = 'fastest' }", "{ base = 'slingshot', tuning = 'fastest' }"},
      1);
}

/// More ranks can talk NCCL out of a poor choice. On Polaris, whose network is Slingshot, an all-reduce of 512 KiB took
/// 1,777 us on 8 nodes and 891 us on 540.
TEST(MoreRanks, GainUnderNcclOnlyWhereItChangesItsChoice) {
  expect_no_gain_from_more_ranks({"'infiniband'", "'roce'", "'efa'"}, 2);
  expect_no_gain_from_more_ranks({"'slingshot'"}, 7);
}

TEST(Auto, TakesPatOnlyWithOneGpuInEachDomain) {
  const Fabric fabric = fabric_of("nodes = 256", "topology = 'rail-optimized', transport = 'infiniband'");
  for (const std::uint32_t gpus : {1024, 1032, 2048})
    EXPECT_EQ(chosen(fabric, every(1, gpus), all_gather, {436e6}), "ring");
  EXPECT_EQ(chosen(fabric, every(8, 256), all_gather, {1e7}), "pat");
  EXPECT_EQ(chosen(fabric, every(8, 256), all_gather, {1e10}), "ring");
  // NCCL reckons with 2.8 us for each rank.
  EXPECT_THAT(time_of(fabric, every(8, 256), all_gather, {1}, {"pat"}), close_to(256 * 2.8e-6, 0.25));
}

TEST(Racks, UseSixteenNicsHoweverManyTheyHave) {
  const Fabric fabric = fabric_of("gpu = 'gb200', nodes = 72, gpus_per_node = 4, scale_up_gpus = 72",
                                  "link_rate = '100 Gb/s', transport = 'infiniband'");
  EXPECT_THAT(time_of(fabric, every(1, 288), all_gather, {1e12}), close_to(1e12 / (16 * 12.5e9 * 0.975), 0.01));
}

TEST(Racks, KeepToTheTreeForAnAllReduceOfAnySize) {
  const std::string cluster = "gpu = 'gb200', nodes = 360, gpus_per_node = 4, scale_up_gpus = 72";
  const Fabric fabric = fabric_of(cluster, "transport = 'infiniband'");
  const Group all = every(1, 1440);
  for (const double size : {1e8, 1e10, 1e11}) EXPECT_NE(chosen(fabric, all, all_reduce, {size}), "ring");
  EXPECT_EQ(chosen(fabric, every(72, 20), all_reduce, {1e10}), "ring");
  // CoreWeave measured 84.6 ms for 16 GiB.
  EXPECT_THAT(time_of(fabric, all, all_reduce, {0x1p34}), close_to(0.0846, 0.08));
}

TEST(Alternative, IsNamedOnlyWhereItIsMuchFaster) {
  const Fabric fabric = fabric_of("nodes = 1024", "topology = 'rail-optimized', transport = 'infiniband'");
  const std::vector<CollectiveUse> uses{{all_gather, {1e8}, 2}, {reduce_scatter, {1e8}, 1}};
  const Group all = every(1, 8192);
  const auto simulated = [&](Algorithm algorithm) { return 3 * time_of(fabric, all, all_gather, {1e8}, algorithm); };
  const Alternative found = faster_algorithm(fabric, {&all, 1}, uses, Algorithm::automatic).value();
  EXPECT_NE(found.algorithm.name, "in-network");
  EXPECT_THAT(found.present_time.count(), close_to(simulated(Algorithm::automatic), 0.05));
  EXPECT_THAT(found.time.count(), close_to(simulated(found.algorithm), 0.15));
  EXPECT_LT(found.time, found.present_time / 5);
  const Algorithm quickest{"halving-doubling"};
  EXPECT_FALSE(faster_algorithm(fabric, {&all, 1}, uses, quickest));
  const Group node = every(1, 8);
  EXPECT_FALSE(faster_algorithm(fabric, {&node, 1}, uses, Algorithm::automatic));
}

/// Each link carries 50 GB/s each way.
Fabric torus(std::uint32_t gpus, std::string_view keys, std::string_view transport = "ideal") {
  return fabric_of(fmt::format("gpu = 'tpu-v4', nodes = {}, gpus_per_node = 1", gpus),
                   fmt::format("topology = 'torus', transport = '{}', {}", transport, keys));
}

/// Returns how many links' worth each rank receives.
double links_used(const Fabric& fabric, const Group& group, Collective collective = all_gather) {
  return bus_factor(collective, size32(group)) / 50 / time_of(fabric, group, collective);
}

TEST(TorusCollective, UsesEveryAxisInBothDirections) {
  for (const Collective collective : {all_reduce, all_gather, reduce_scatter, broadcast, reduce}) {
    SCOPED_TRACE(name_of(collective));
    EXPECT_THAT(links_used(torus(64, "dimensions = [4, 4, 4]"), every(1, 64), collective), close_to(6));
    EXPECT_THAT(links_used(torus(90, "dimensions = [3, 5, 6]"), every(1, 90), collective), close_to(6));
    EXPECT_THAT(links_used(torus(256, "dimensions = [4, 8, 8], ocs = true"), every(1, 256), collective), close_to(6));
    EXPECT_THAT(links_used(torus(64, "dimensions = [8, 8]"), every(1, 64), collective), close_to(4));
    EXPECT_THAT(links_used(torus(8, "dimensions = [2, 4]", "ici"), every(1, 8), collective), close_to(4 * 0.95, 0.01));
  }
}

TEST(TorusCollective, OnAPartUsesTheLinksOfItsCorner) {
  const Fabric fabric = torus(512, "dimensions = [8, 8, 8]");
  EXPECT_THAT(links_used(fabric, every(1, 64)), close_to(4));
  EXPECT_THAT(links_used(fabric, every(8, 64)), close_to(4));
  // Three planes wrap round two axes, and not round the third.
  EXPECT_THAT(links_used(fabric, every(1, 192)), close_to(5));
  // The last of three and a half planes wraps round one axis.
  EXPECT_THAT(links_used(fabric, every(1, 224)), close_to(4));
  // A cube of a larger slice wraps round none.
  EXPECT_GE(links_used(torus(512, "dimensions = [8, 8, 8], ocs = true"), every(1, 64)), 3 * (1 - 1e-6));
}

TEST(TorusCollective, SharesAnAxisWithTheGroupsThatItInterleaves) {
  const Fabric fabric = torus(512, "dimensions = [8, 8, 8]");
  std::vector<Group> groups(4, every(4, 128));
  for (std::uint32_t first = 0; first < 4; ++first) {
    for (GpuId& gpu : groups[first]) gpu.index += first;
  }
  std::vector<Pattern> patterns;
  const Schedule schedule = Communicator(fabric, groups, Algorithm::automatic, patterns).schedule(all_gather, gigabyte);
  Program program;
  const ChannelId channel = program.add_channel(std::move(patterns), {schedule});
  program.add_actor({program.add_script({{.kind = Instruction::Kind::call}}), {{0}, 0}, {channel}});
  EXPECT_THAT(simulate_flows(Team(), program, fabric, Placement(fabric), {}).duration.count(),
              close_to(127.0 / 128 / (4.5 * 50)));
}

TEST(TorusCollective, PaysAboutAMicrosecondForEachHopAcross) {
  const Fabric fabric = torus(4096, "dimensions = [16, 16, 16]", "ici");
  const double hops = time_of(fabric, every(1, 4096), all_gather, {1}) - fabric.spec().transport.launch.count();
  EXPECT_THAT(hops, close_to(3 * 8 * 1e-6, 0.5));
  EXPECT_THAT(time_of(fabric, every(1, 4096), all_gather, {1e11}), close_to(1e11 / (6 * 50e9 * 0.95), 0.001));
}

TEST(MeshCollective, RunsAtTheRateOfOneLinkForEachPeer) {
  const Fabric fabric = fabric_of("gpu = 'mi300x', nodes = 1", "transport = 'ideal'");
  for (const std::uint32_t gpus : {2, 4, 8}) {
    for (const Collective collective : {all_reduce, all_gather, all_to_all, broadcast}) {
      EXPECT_THAT(time_of(fabric, every(1, gpus), collective),
                  close_to(bus_factor(collective, gpus) / (64 * (gpus - 1))))
          << name_of(collective) << " on " << gpus;
    }
  }
}

TEST(MeshCollective, KeepsAllNicsBusyAcrossNodes) {
  const Fabric fabric = fabric_of("gpu = 'mi300x', nodes = 4", "transport = 'ideal'");
  EXPECT_THAT(time_of(fabric, every(1, 32), all_gather, gigabyte, Algorithm::ring), close_to(31.0 / 32 / (8 * 50)));
}

}  // namespace
}  // namespace lightcone
