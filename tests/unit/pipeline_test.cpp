#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "support.hpp"
#include "workload/pipeline_schedule.hpp"

namespace lightcone {
namespace {

void for_random_pipelines(const std::function<void(const Pipeline&)>& check) {
  Dice dice(1);
  for (int trial = 0; trial < 300 && !testing::Test::HasFailure(); ++trial) {
    const Pipeline pipeline{dice.from_to(1, 9), dice.from_to(1, 4), dice.from_to(1, 25),
                            static_cast<PipelineOrder>(trial % 3)};
    SCOPED_TRACE(fmt::format("order {}, {} stages, {} chunks, {} micro-batches", trial % 3, pipeline.stages,
                             pipeline.chunks, pipeline.micro_batches));
    check(pipeline);
  }
}

/// A pass's micro-batch, and its place on that micro-batch's way: forward through all virtual stages, and then back.
std::pair<std::uint32_t, std::uint32_t> place_of(const Pipeline& pipeline, std::uint32_t stage, const Pass& pass) {
  const std::uint32_t depth = (pass.chunk * pipeline.stages) + stage;
  return {pass.micro_batch, pass.activity == forward_pass ? depth : (2 * pipeline.virtual_stages()) - 1 - depth};
}

/// How long a pipeline takes if a forward pass takes 1 and a backward pass 2, half of it for the weights. None if it
/// deadlocks.
std::optional<std::uint32_t> length_of(const Pipeline& pipeline) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> ready;
  for (std::uint32_t micro_batch = 0; micro_batch < pipeline.micro_batches; ++micro_batch) ready[{micro_batch, 0}] = 0;
  std::vector<std::vector<Pass>> left(pipeline.stages);
  for (std::uint32_t stage = 0; stage < pipeline.stages; ++stage) left[stage] = pipeline.passes_of(stage);
  std::vector<std::uint32_t> clocks(pipeline.stages);
  for (bool moved = true; std::exchange(moved, false);) {
    for (std::uint32_t stage = 0; stage < pipeline.stages; ++stage) {
      if (left[stage].empty()) continue;
      const Pass pass = left[stage].front();
      const auto place = place_of(pipeline, stage, pass);
      if (!ready.contains(place)) continue;
      const bool whole = pass.activity == backward_pass && pipeline.order != PipelineOrder::zero_bubble;
      clocks[stage] = std::max(clocks[stage], ready[place]) + (whole ? 2 : 1);
      if (pass.activity != weight_gradients) ready[{place.first, place.second + 1}] = clocks[stage];
      moved = true;
      left[stage].erase(left[stage].begin());
    }
  }
  if (!std::ranges::all_of(left, &std::vector<Pass>::empty)) return std::nullopt;
  return std::ranges::max(clocks);
}

TEST(Pipeline, RunsEveryPassOnce) {
  for_random_pipelines([](const Pipeline& pipeline) {
    for (std::uint32_t stage = 0; stage < pipeline.stages; ++stage) {
      std::set<std::tuple<Activity, std::uint32_t, std::uint32_t>> seen;
      for (const Pass& pass : pipeline.passes_of(stage)) {
        ASSERT_TRUE(pass.chunk < pipeline.chunks && pass.micro_batch < pipeline.micro_batches);
        ASSERT_TRUE(seen.emplace(pass.activity, pass.chunk, pass.micro_batch).second);
        const auto before = static_cast<Activity>(pass.activity - 1);
        ASSERT_TRUE(pass.activity == forward_pass || seen.contains({before, pass.chunk, pass.micro_batch}));
      }
      EXPECT_EQ(seen.size(),
                (pipeline.order == PipelineOrder::zero_bubble ? 3 : 2) * pipeline.chunks * pipeline.micro_batches);
    }
  });
}

TEST(Pipeline, NeverDeadlocks) {
  for_random_pipelines([](const Pipeline& pipeline) { EXPECT_TRUE(length_of(pipeline).has_value()); });
}

/// A channel between two stages carries no tags, so the n-th wait must be for the n-th send.
TEST(Pipeline, ReceivesInTheOrderInWhichItsNeighbourSends) {
  for_random_pipelines([](const Pipeline& pipeline) {
    // What a stage takes in (0) or hands on (1) in one direction.
    const auto traffic = [&](std::uint32_t stage, Activity activity, std::uint32_t handed_on) {
      std::vector<std::pair<std::uint32_t, std::uint32_t>> places;
      for (const Pass& pass : pipeline.passes_of(stage)) {
        auto place = place_of(pipeline, stage, pass);
        place.second += handed_on;
        if (pass.activity == activity && place.second % pipeline.virtual_stages() != 0) places.push_back(place);
      }
      return places;
    };
    for (std::uint32_t stage = 0; stage < pipeline.stages; ++stage) {
      const std::uint32_t next = (stage + 1) % pipeline.stages;
      EXPECT_TRUE(traffic(stage, forward_pass, 1) == traffic(next, forward_pass, 0));
      EXPECT_TRUE(traffic(next, backward_pass, 1) == traffic(stage, backward_pass, 0));
    }
  });
}

TEST(Pipeline, HasTheTextbookBubble) {
  // Narayanan et al., SC 2021: p - 1 passes each way, for interleaving if p divides the micro-batches. Qi et al., ICLR
  // 2024: ZB-H1 leaves (p - 1) (F + B - W).
  for_random_pipelines([](Pipeline pipeline) {
    const bool zero_bubble = pipeline.order == PipelineOrder::zero_bubble;
    if (pipeline.chunks > 1 || zero_bubble)
      pipeline.micro_batches = ceil_div(pipeline.micro_batches, pipeline.stages) * pipeline.stages;
    const std::uint32_t bubble = (zero_bubble ? 1 : 3) * (pipeline.stages - 1);
    EXPECT_EQ(length_of(pipeline).value_or(0), (3 * pipeline.chunks * pipeline.micro_batches) + bubble);
  });
}

TEST(Pipeline, SpreadsAllLayersEvenlyAndSparesTheLastStage) {
  for_random_pipelines([](const Pipeline& pipeline) {
    for (std::uint32_t layers = 1; layers < 80; ++layers) {
      const std::uint32_t fewest = layers / pipeline.virtual_stages();
      std::uint32_t total = 0;
      for (std::uint32_t stage = 0; stage < pipeline.virtual_stages(); ++stage) {
        ASSERT_LE(pipeline.layers_of(stage, layers) - fewest, stage + 1 < pipeline.virtual_stages() ? 1 : 0);
        total += pipeline.layers_of(stage, layers);
      }
      ASSERT_EQ(total, layers);
    }
  });
}

}  // namespace
}  // namespace lightcone
