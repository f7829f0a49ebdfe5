#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "network/flow_model.hpp"
#include "support.hpp"
#include "workload/training_step.hpp"

namespace lightcone {
namespace {

/// A GPT with a vocabulary of one, so that its embeddings are next to nothing, on GPUs that each have their own node.
constexpr std::string_view scenario = R"(
cluster = { nodes = 64, gpus_per_node = 1, gpu = "h100-sxm" }
fabric.transport = "ideal"
[job]
model = { layers = 16, hidden = 4096, heads = 32, vocab = 1 }
sequence_length = 2048
global_batch = 8
compute_efficiency = 0.5
check_memory = false
)";

constexpr double layers = 16;
constexpr double hidden = 4096;
constexpr double tokens = 2048;
constexpr double parameters = 12 * layers * hidden * hidden;
constexpr double flops_per_second = 0.5 * 989e12;
constexpr double link_rate = 50e9;
/// Seconds in the forward pass of one sequence. Causal attention covers half of the square.
constexpr double attention = layers * 2 * tokens * tokens * hidden / flops_per_second;
constexpr double forward = (2 * parameters * tokens / flops_per_second) + attention;
/// What the closed forms leave out: norms and embeddings.
constexpr double small = 1e-4;

Outcome step_of(const Overrides& overrides) {
  const Design design = design_of(scenario, overrides);
  return simulate_flows(Team(), design.place_job().step, design.fabric, Placement(design.fabric), design.faults);
}

double step_time(const Overrides& overrides) { return step_of(overrides).duration.count(); }
double time_in(StepAccount account, const Overrides& overrides) {
  return step_breakdown(step_of(overrides)).at(account).count();
}
ModelFacts facts_of(const Overrides& overrides) { return design_of(scenario, overrides).place_job().model.value(); }

TEST(Transformer, CatalogueModelsHaveTheirPublishedParameterCounts) {
  const auto count = [](const std::string& name) { return facts_of({"job.model=" + name}).parameters; };
  // Those of the released weights.
  EXPECT_EQ(count("llama3-8b"), 8'030'261'248);
  EXPECT_EQ(count("llama3-70b"), 70'553'706'496);
  EXPECT_EQ(count("llama3-405b"), 405'853'388'800);
  EXPECT_THAT(count("gpt3-175b"), close_to(175e9, 0.005));
}

TEST(TrainingStep, OnOneGpuTakesThreeForwardPassesASequence) {
  EXPECT_THAT(step_time({}), close_to(8 * 3 * forward, small));
  EXPECT_THAT(step_time({"job.micro_batch=4"}), close_to(8 * 3 * forward, small));
}

TEST(TrainingStep, PaysForTheOutputLayer) {
  const double output = 6 * 50'000 * hidden * tokens / flops_per_second;
  EXPECT_THAT(step_time({"job.model.vocab=50000"}), close_to(8 * ((3 * forward) + output), small));
}

TEST(TrainingStep, RecomputesAttentionOrTheWholeForwardPass) {
  EXPECT_THAT(step_time({"job.recompute=selective"}), close_to(8 * ((3 * forward) + attention), small));
  EXPECT_THAT(step_time({"job.recompute=full"}), close_to(8 * 4 * forward, small));
  EXPECT_THAT(facts_of({"job.recompute=full"}).flops_per_step, close_to(8 * 3 * forward * flops_per_second, small));
}

TEST(TrainingStep, AllReducesActivationsFourTimesALayerOrSixWithRecomputation) {
  const double all_reduces = 8 * layers * (2 * 3.0 / 4) * (2 * tokens * hidden) / link_rate;
  EXPECT_THAT(step_time({"job.tp=4"}), close_to((8 * 3 * forward / 4) + (4 * all_reduces), small));
  EXPECT_THAT(time_in(tensor_account, {"job.tp=4", "job.recompute=full"}), close_to(6 * all_reduces));
  EXPECT_THAT(time_in(tensor_account, {"job.tp=4", "cluster={nodes=1, gpus_per_node=4}"}),
              close_to(4 * all_reduces * link_rate / 450e9));
}

TEST(TrainingStep, MovesAsManyGradientBytesUnderZero1AsUnderZero0) {
  const double all_reduce = (2 * 7.0 / 8) * (2 * parameters) / link_rate;
  for (const char* zero : {"job.zero_stage=0", "job.zero_stage=1"}) {
    EXPECT_THAT(step_time({"job.dp=8", zero}), close_to((3 * forward) + all_reduce, small));
    EXPECT_THAT(time_in(data_account, {"job.dp=8", "job.tp=2", zero}), close_to(all_reduce / 2, small));
  }
}

TEST(TrainingStep, HasTheTextbookBubbleOnInstantLinks) {
  for (const int chunks : {1, 2, 4}) {
    const Overrides overrides{"job.pp=4", "fabric.link_rate=1000 PB/s", fmt::format("job.virtual_stages={}", chunks)};
    const double bubble = 3.0 / chunks * (3 * forward / 4);
    EXPECT_THAT(step_time(overrides), close_to((8 * 3 * forward / 4) + bubble, small));
    EXPECT_THAT(time_in(bubble_account, overrides), close_to(bubble, small));
  }
}

TEST(TrainingStep, SendsActivationsForwardAndGradientsBackBetweenStages) {
  const double send = 2 * tokens * hidden / link_rate;
  EXPECT_THAT(step_time({"job.pp=4", "job.global_batch=1"}), close_to((3 * forward) + (2 * 3 * send), small));
}

TEST(TrainingStep, OfAnyLayoutFinishesWithAllItsWorkDoneAndItsTimeAccountedFor) {
  Dice dice(1);
  for (int trial = 0; trial < 60; ++trial) {
    const std::uint32_t tp = dice.one_of({1, 2});
    const std::uint32_t pp = dice.from_to(1, 7);
    const std::uint32_t dp = dice.from_to(1, 4);
    const std::uint32_t batch = dp * dice.from_to(1, 12);
    const std::string layout = fmt::format("job={{tp={}, pp={}, dp={}, global_batch={}, virtual_stages={}}}", tp, pp,
                                           dp, batch, dice.from_to(1, 4));
    SCOPED_TRACE(layout);
    const Outcome outcome = step_of({layout, "fabric={radix=8, transport='roce'}"});
    const std::vector<Seconds> parts = step_breakdown(outcome);
    EXPECT_THAT(parts[compute_account].count(), close_to(batch * 3 * forward / (tp * pp * dp), small));
    EXPECT_THAT(std::reduce(parts.begin(), parts.end()).count(), close_to(outcome.duration.count()));
  }
}

TEST(TrainingStep, WaitsForItsSlowestGpu) {
  EXPECT_THAT(
      step_time({"job.dp=8", "fabric.link_rate=1000 PB/s", "fault=[{at='0 s', target='node/5/gpu/0', capacity=0.25}]"}),
      close_to(4 * 3 * forward, small));
}

TEST(Jitter, KeepsTheMeanAndHasTheGivenSpread) {
  constexpr std::uint32_t side = 200;
  Program program;
  const ScriptId script = program.add_script(Script(side, {.kind = Instruction::Kind::compute, .time = Seconds{2}}));
  for (std::uint32_t actor = 0; actor < side; ++actor) program.add_actor({script, {{actor}, 1}, {}});
  program.set_stragglers(Stragglers({.jitter = 0.4}, 1));
  std::vector<double> times;
  std::vector<double> actor_means(side);
  for (const ActorId actor : program.actors().ids()) {
    for (std::uint32_t instruction = 0; instruction < side; ++instruction) {
      actor_means[actor.index] += times.emplace_back(program.compute_time(actor, instruction).count()) / side;
    }
  }
  EXPECT_THAT(mean_of(times), close_to(2, 0.008));
  EXPECT_THAT(deviation_of(times), close_to(0.8, 0.02));
  EXPECT_THAT(deviation_of(actor_means), close_to(0.8 / std::sqrt(side), 0.2)) << "draws must be independent";
}

TEST(Jitter, MakesAStepAsLongAsTheSlowestOfItsReplicas) {
  // The largest of 64 normal variables lies 2.344 deviations above the mean. A replica has passes of 1 and 2.
  std::vector<double> delays;
  for (int seed = 0; seed < 40; ++seed) {
    const double time = step_time(
        {"job={dp=64, global_batch=64, jitter=0.02}", "fabric.link_rate=1000 PB/s", fmt::format("seed={}", seed)});
    delays.push_back((time - (3 * forward)) / (0.02 * std::sqrt(5) * forward));
  }
  EXPECT_NEAR(mean_of(delays), 2.344, 0.25);
}

TEST(Memory, HoldsSixteenBytesAParameterOfWhichZero1ShardsTwelve) {
  // Rajbhandari et al., SC 2020.
  const MemoryUse whole = facts_of({"job={dp=8, tp=2, pp=2, zero_stage=0}"}).memory;
  const MemoryUse sharded = facts_of({"job={dp=8, tp=2, pp=2, zero_stage=1}"}).memory;
  EXPECT_THAT((whole.weights + whole.optimizer).value, close_to(16 * parameters / 4, small));
  EXPECT_THAT((sharded.weights + sharded.optimizer).value, close_to((4 + (12.0 / 8)) * parameters / 4, small));
}

TEST(Memory, HoldsThePublishedActivations) {
  // Korthikanti et al., arXiv 2205.05198, in units of s b h L. The first stage holds as much as a whole model.
  const auto held = [](const std::string& keys) {
    return facts_of({"job={tp=4, pp=4}", keys}).memory.activations.value / (tokens * hidden * layers);
  };
  EXPECT_THAT(held("job.sequence_parallel=true"), close_to(34.0 / 4));
  EXPECT_THAT(held("job.sequence_parallel=false"), close_to(10 + (24.0 / 4)));
  EXPECT_THAT(held("job.virtual_stages=2"), close_to(34.0 / 4 * (1 + (3.0 / (4 * 2)))));
  // Each layer's input, and the one layer that is being recomputed.
  EXPECT_THAT(held("job={recompute='full', sequence_parallel=false}"), close_to(2 + (16 / layers)));
}

TEST(Memory, AJobThatDoesNotFitIsRefused) {
  EXPECT_THAT(refusal_of([] { facts_of({"job={model='llama3-70b', check_memory=true}"}); }),
              testing::HasSubstr("of memory on a GPU that has 85.9 GB"));
}

}  // namespace
}  // namespace lightcone
