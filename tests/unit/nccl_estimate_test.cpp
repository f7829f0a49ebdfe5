// Tests NCCL's estimate against channels and choices that NCCL has logged, and against its formulas worked by hand.
#include "collectives/nccl_estimate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

#include "collectives/choice.hpp"
#include "collectives/first_gpus.hpp"
#include "collectives/nccl_channels.hpp"
#include "support.hpp"

namespace lightcone {
namespace {

using enum Collective;
using testing::ElementsAre;

constexpr double mebibyte = 0x1p20;

/// A group of all nodes, with `per_node` GPUs of each.
struct System {
  System(std::string_view cluster, std::string_view network, std::uint32_t per_node)
      : fabric(design_of(fmt::format("cluster = {{ {} }}\nfabric = {{ {} }}", cluster, network)).fabric),
        group(first_gpus(fabric, fabric.usable_nodes() * per_node, per_node)),
        shape(fabric, {&group, 1}) {}

  std::string choice(Collective collective, double size, Algorithm wanted = Algorithm::automatic) const {
    const auto [algorithm, protocol] = chosen_plan({shape, collective}, wanted, {size}).choice;
    return fmt::format("{} {}", name_of(algorithm), name_of(protocol));
  }

  /// Returns an option's latency in µs and its rate in GB/s.
  std::array<double, 2> option(Collective collective, std::string_view name, Protocol protocol) const {
    const NcclEstimate estimate({shape, collective});
    for (const NcclEstimate::Option& one : estimate.options()) {
      if (one.choice.algorithm.name == name && one.choice.protocol == protocol) return {one.latency, one.rate};
    }
    return {};
  }

  Fabric fabric;
  Group group;
  GroupShape shape;
};

constexpr std::string_view infiniband = "transport = 'infiniband'";

auto about(double latency, double rate) { return ElementsAre(close_to(latency, 1e-3), close_to(rate, 1e-3)); }
std::array<double, 3> figures(const NcclChannels& one) { return {one.count, one.within, one.across}; }

TEST(NcclChannels, AreThoseThatNcclLogsOnOneNode) {
  // The log is in issue 1197 of NVIDIA/nccl.
  const NcclGraphs graphs(System("nodes = 1", infiniband, 8).shape);
  EXPECT_THAT(figures(graphs.ring), ElementsAre(12, 30, 30));
  EXPECT_THAT(figures(graphs.tree), ElementsAre(12, 30, 30));
  EXPECT_THAT(figures(graphs.nvls), ElementsAre(8, 40, 60));
}

TEST(NcclChannels, FillTheNicsOrElseNvlink) {
  EXPECT_THAT(figures(NcclGraphs(System("nodes = 4", infiniband, 8).shape).ring), ElementsAre(8, 48, 48));
  EXPECT_THAT(figures(NcclGraphs(System("nodes = 4", infiniband, 1).shape).ring), ElementsAre(2, 24, 24));
  // 18 links of 40.1 GB/s hold 16 rings of 45.1 GB/s.
  const System racks("gpu = 'gb200', nodes = 54, gpus_per_node = 4, scale_up_gpus = 72", infiniband, 4);
  EXPECT_THAT(figures(NcclGraphs(racks.shape).ring), ElementsAre(16, 45.1, 45.1));
}

TEST(NcclEstimate, FollowsNcclsFormulasInOneNode) {
  const System node("nodes = 1", infiniband, 8);
  EXPECT_THAT(node.option(all_reduce, "ring", Protocol::simple), about(8.4 + (14 * 3.4), 360 * 8 / 14.0));
  EXPECT_THAT(node.option(all_reduce, "ring", Protocol::ll), about(6.6 + (14 * 0.6), 141 * 8 / 14.0));
  EXPECT_THAT(node.option(all_reduce, "tree", Protocol::ll128), about(14 + (14 * 1.25), 360 * 0.92 * 7 / 9 / 2));
  EXPECT_THAT(node.option(all_reduce, "in-network", Protocol::simple), about(25, 2 * 7 * 40 * 0.85 * 8 / 14));
  EXPECT_THAT(node.option(broadcast, "ring", Protocol::simple), about(8.4 + 3.4, 360));
}

TEST(NcclEstimate, FollowsNcclsFormulasAcrossNodes) {
  const System nodes("nodes = 10", infiniband, 8);
  EXPECT_THAT(nodes.option(all_gather, "ring", Protocol::ll128), about(14 + (70 * 1.9) + (9 * 4), 8 * 36.7 * 80 / 79));
  EXPECT_THAT(nodes.option(all_reduce, "tree", Protocol::simple), about(8.4 + (14 * 4) + (6 * 14), 8 * 36 / 2.0));
  EXPECT_THAT(nodes.option(all_reduce, "nvls-tree", Protocol::simple), about(25 + (6 * 20.9), 8 * 45.5 * 80 / 158));
  const System rail("nodes = 16", infiniband, 1);
  EXPECT_THAT(rail.option(all_gather, "pat", Protocol::simple), about(8 + (4 * 14 / 3.5) + (16 * 2.8), 0.75 * 48));
  EXPECT_THAT(rail.option(all_gather, "ring", Protocol::ll), about(6.6 + (15 * 5), 20.4 * 16 / 15));
  // EFA's plugin reports 75 µs, which Simple pays twice.
  const System cloud("nodes = 2", "transport = 'efa'", 8);
  EXPECT_THAT(cloud.option(all_reduce, "nvls-tree", Protocol::simple), about(25 + (2 * 170.9), 8 * 57.7 * 16 / 30));
}

TEST(Auto, ChoosesWhatNcclLogged) {
  // These are from issues 1752 and 1801 of NVIDIA/nccl.
  const System nodes("gpu = 'h200', nodes = 64", "transport = 'roce'", 8);
  EXPECT_EQ(nodes.choice(all_reduce, 16 * mebibyte), "tree ll128");
  EXPECT_EQ(nodes.choice(all_reduce, 64 * mebibyte), "nvls-tree simple");
  const System trays("gpu = { base = 'gb200', switch_reduction = false }, nodes = 3, gpus_per_node = 4", infiniband, 4);
  EXPECT_EQ(trays.choice(all_reduce, 0x1p34), "ring simple");
}

TEST(Auto, MakesNcclsPoorChoiceOnEightNodesOfSlingshot) {
  const std::string cluster = "gpu = 'a100-40gb', nodes = 8, gpus_per_node = 4";
  const std::string network = "nics_per_node = 2, link_rate = '200 Gb/s', transport = ";
  const System nccl(cluster, network + "'slingshot'", 4);
  const System tuned(cluster, network + "{ base = 'slingshot', tuning = 'fastest' }", 4);
  // Polaris took these times for an all-reduce.
  for (const auto& [size, measured] : {std::pair{mebibyte / 2, 1777e-6}, std::pair{2 * mebibyte, 1857e-6}}) {
    EXPECT_EQ(nccl.choice(all_reduce, size), "ring ll");
    EXPECT_THAT(chosen_plan({nccl.shape, all_reduce}, {}, {size}).cost.count(), close_to(measured, 0.25));
    EXPECT_LT(chosen_plan({tuned.shape, all_reduce}, {}, {size}).cost.count(), 0.7 * measured);
  }
}

TEST(Auto, KeepsToTheProtocolsThatTheNetworkAllows) {
  EXPECT_EQ(System("nodes = 8", infiniband, 8).choice(all_gather, 16 * mebibyte), "ring ll128");
  for (const char* network : {"transport = 'slingshot'", "transport = 'tcp'", "gpudirect = false"})
    EXPECT_EQ(System("nodes = 8", network, 8).choice(all_gather, 16 * mebibyte), "ring simple") << network;
  EXPECT_EQ(System("gpu = 'a100-80gb', nodes = 2", "transport = 'efa'", 8).choice(all_reduce, 1024), "tree simple");
}

TEST(NamedAlgorithm, TakesTheProtocolThatAutoWouldGiveIt) {
  const System nodes("nodes = 10", infiniband, 8);
  // The measured time doubles between these sizes, although LL128 would still be the faster.
  EXPECT_EQ(nodes.choice(all_gather, 128 * mebibyte, Algorithm::ring), "ring ll128");
  EXPECT_EQ(nodes.choice(all_gather, 256 * mebibyte, Algorithm::ring), "ring simple");
  EXPECT_EQ(nodes.choice(all_gather, 256 * mebibyte), "ring simple");
}

}  // namespace
}  // namespace lightcone
