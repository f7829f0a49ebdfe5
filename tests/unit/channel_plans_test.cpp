#include <algorithm>

#include "flow/flow_model.hpp"
#include "program/traffic.hpp"
#include "support.hpp"

namespace lightcone {
namespace {

using enum Instruction::Kind;

/// Four leaves, which are regions, of two nodes each. A link moves 50 GB/s.
constexpr std::string_view scenario = R"(
cluster = {nodes = 8, gpus_per_node = 2}
fabric = {topology = "fat-tree", radix = 8, link_rate = "50 GB/s", transport = "ideal", routing = "adaptive"}
)";

class FourLeaves : public testing::Test {
 protected:
  const Fabric& fabric() const { return design_.fabric; }

  ChannelPlan send(std::uint32_t from, std::uint32_t to) const {
    return {{{{direct_transfer(fabric(), {from}, {to})}}}, {{Phase{{0}, {50e9}}}}};
  }

  static void add_caller(Program& program, std::uint32_t gpu, ChannelId channel) {
    program.add_actor({program.add_script({{.kind = call}}), {{gpu}, 1}, {channel}});
  }

  Outcome run(const Program& program, std::span<const ScriptedFault> faults = {}) const {
    return simulate_flows(Team(), program, fabric(), Placement(fabric()), faults);
  }

 private:
  DesignPoint design_ = design_of(scenario);
};

TEST_F(FourLeaves, ADeferredPlanIsMadeOnceAndOnlyWhenNeeded) {
  int made = 0;
  Program program;
  const PlanId plan = program.defer_plan([&] {
    ++made;
    return send(0, 2);
  });
  add_caller(program, 0, program.add_channel_from(plan));
  const Program copy = program;
  EXPECT_EQ(made, 0);
  EXPECT_THAT(run(program).duration.count(), close_to(1));
  EXPECT_EQ(copy.patterns().size(), 1);
  EXPECT_EQ(made, 1);
}

TEST_F(FourLeaves, ShiftedChannelsUseTheLinksOfTheirOwnNodes) {
  Program program;
  const PlanId plan = program.add_plan(send(0, 2));
  for (const std::uint32_t gpus : {0, 4, 4}) add_caller(program, gpus, program.add_channel_from(plan, {gpus, gpus}));
  const Outcome outcome = run(program);
  EXPECT_THAT(outcome.finishes[{0}].count(), close_to(1));
  EXPECT_THAT(outcome.finishes[{2}].count(), close_to(2));
  EXPECT_EQ(program.patterns()[{2}].transfers[0].to_nic, fabric().nic_of({6}));
}

TEST_F(FourLeaves, ChannelsAreSpelledOutAgainAfterAnAddition) {
  Program program;
  const ChannelId channel = program.add_channel_from(program.add_plan(send(0, 2)));
  EXPECT_TRUE(program.channels()[channel].posters.empty());
  add_caller(program, 0, channel);
  EXPECT_TRUE(program.channels()[channel].is_private());
}

TEST_F(FourLeaves, RivalsThatNeverMeetCostOneEventEach) {
  constexpr int flows = 10;
  Program program;
  for (int flow = 0; flow < flows; ++flow) add_flow(program, fabric(), {{0}, {2}, {50e9}, Seconds{2.0 * flow}});
  const Outcome outcome = run(program);
  EXPECT_THAT(outcome.duration.count(), close_to((2 * flows) - 1));
  EXPECT_EQ(outcome.counts.events_per_rank.front(), flows);
}

/// Flows that share one link keep it full for as long as any has bytes left, whoever has booked its time.
TEST_F(FourLeaves, OneLinkIsNeverIdleOrOverfilledWhileItsRivalsComeAndGo) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    std::vector<Flow> flows(2 + dice.below(8));
    Program program;
    for (Flow& flow : flows) {
      flow = {{0}, {2}, {dice.uniform(1e9, 1e11)}, Seconds{dice.uniform(0, 8)}};
      add_flow(program, fabric(), flow);
    }
    std::ranges::sort(flows, {}, &Flow::start);
    double end = 0;
    for (const Flow& flow : flows) end = std::max(end, flow.start.count()) + (flow.bytes.value / 50e9);
    // A fault elsewhere only cuts the run into epochs.
    const std::vector<ScriptedFault> faults{
        {{{PartKind::gpu, 15}, 0.5F}, Seconds{dice.uniform(0, 8)}, Seconds{dice.uniform(0, 2)}}};
    EXPECT_THAT(run(program).duration.count(), close_to(end));
    EXPECT_THAT(run(program, faults).duration.count(), close_to(end));
  }
}

}  // namespace
}  // namespace lightcone
