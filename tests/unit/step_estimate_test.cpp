// Tests the estimate against the exact step, through `StepTimer`, on random faults in many shapes of fabric.

#include "step/estimate/step_estimate.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "damaged_site.hpp"
#include "step/corrected_step.hpp"
#include "step/exact_step.hpp"

namespace lightcone {
namespace {

class DegradedStep : public DamagedSite {};

/// Collects the relative errors of a timer's step times against the simulated ones.
struct Errors {
  std::vector<double> of_step;
  /// These are only for the states that are slowed by over 2%.
  std::vector<double> of_slowdown;

  void add(double estimate, double exact, double healthy) {
    of_step.push_back(std::abs(estimate / exact - 1));
    if (exact > 1.02 * healthy) of_slowdown.push_back(std::abs(estimate - exact) / (exact - healthy));
  }

  /// Writes the errors into the test's XML record, as lists.
  void record(const std::string& name) const {
    testing::Test::RecordProperty(name + "_step_errors", fmt::format("{:.5f}", fmt::join(of_step, " ")));
    testing::Test::RecordProperty(name + "_slowdown_errors", fmt::format("{:.3f}", fmt::join(of_slowdown, " ")));
  }
};

TEST_P(DegradedStep, IsSlowedAsMuchByEstimateAsBySimulation) {
  constexpr int states = 100;
  StepEstimate second = estimate_;
  const Cluster& cluster = design_.fabric.cluster();
  const auto partial_step = [&](std::uint32_t site) { return second.partial_step_times(site); };
  CorrectedStep as_in_a_run(second, partial_step, cluster, {healthy_.duration},
                            {second.affordable_partial_steps(cluster), Seconds{states}});
  Dice dice(1);
  Errors first_guess;
  Errors errors;
  int lost = 0;
  int moved = 0;
  while (errors.of_step.size() < states) {
    change_something(dice);
    SiteChange change = take_change();
    change.at = Seconds(errors.of_step.size());
    const double quick = time_after(estimate_, change);
    const double estimate = time_after(as_in_a_run, change);
    const double exact = time_after(exact_, change);
    ASSERT_EQ(std::isinf(estimate), std::isinf(exact));
    lost += std::isinf(exact) ? 1 : 0;
    if (std::isinf(exact)) continue;
    moved += placement_.moves().empty() ? 0 : 1;
    // A move may shorten the step. A campaign takes no such gain, so the first guess does not look for it.
    first_guess.add(std::max(quick, healthy()), std::max(exact, healthy()), healthy());
    errors.add(estimate, exact, healthy());
  }
  first_guess.record("first_guess");
  errors.record("estimate");
  EXPECT_GT(lost, 0);
  EXPECT_GT(moved, 10);
  ASSERT_GT(errors.of_slowdown.size(), 5);
  const bool hashed = design_.fabric.spec().routing == Routing::ecmp;
  EXPECT_LT(std::ranges::max(errors.of_step), 0.005);
  EXPECT_LT(std::ranges::max(errors.of_slowdown), 0.2);
  // Experts' exchanges fill the links that the other collectives need, which only a partial step can follow.
  if (std::set<std::string>{"experts", "all_to_all", "dualpipe"}.contains(std::get<0>(GetParam()))) return;
  // Sharded weights keep the links busy all through the step, and a first guess at their collisions is rough.
  const bool rough = hashed && std::get<0>(GetParam()) == "sharded";
  const double usual_mean = hashed ? 0.015 : 0.01;
  EXPECT_LT(std::ranges::max(first_guess.of_step), rough ? 0.13 : 0.05);
  EXPECT_LT(mean_of(first_guess.of_step), rough ? 0.04 : usual_mean);
}

TEST_P(DegradedStep, IsEstimatedAtTheHealthyTimeOnceAllIsRepaired) {
  Dice dice(2);
  for (int round = 0; round < 10; ++round) {
    double furthest = 0;
    for (int change = 0; change < 40; ++change) {
      change_something(dice);
      furthest = std::max(furthest, std::abs(time_after(estimate_, take_change()) - healthy()));
    }
    EXPECT_GT(furthest, 1e-3 * healthy());
    repair_everything();
    EXPECT_THAT(time_after(estimate_, take_change()), close_to(healthy(), 1e-9)) << "round " << round;
  }
}

TEST_P(DegradedStep, IsEstimatedAlikeWhateverLedToIt) {
  const StepEstimate untouched = estimate_;
  Dice dice(3);
  for (int change = 0; change < 30; ++change) {
    change_something(dice);
    StepEstimate fresh = untouched;
    const double direct = time_after(fresh, change_from_healthy());
    const double gradual = time_after(estimate_, take_change());
    ASSERT_THAT(healthy() / gradual, close_to(healthy() / direct)) << "change " << change;
  }
}

TEST_P(DegradedStep, LeavesACopyOfTheEstimateHealthy) {
  StepEstimate copy = estimate_;
  const Fabric& fabric = design_.fabric;
  impair({{PartKind::nic, fabric.nics_of(job_.placement.host_of(NodeId{3})).first.index}, 0.1F});
  impair({{PartKind::gpu, fabric.cluster().gpus_of(job_.placement.host_of(NodeId{9})).first.index}, 0.5F});
  SiteChange change = take_change();
  EXPECT_GT(time_after(estimate_, change), 1.1 * healthy());
  EXPECT_THAT(copy.time(0).count(), close_to(healthy(), 1e-9));
  // The same faults begin and end in one change, which makes the copy measure the same links again.
  repair_everything();
  for (const ImpairmentChange& ending : take_change().impairments) change.impairments.push_back(ending);
  EXPECT_THAT(time_after(copy, change), close_to(healthy(), 1e-9));
}

INSTANTIATE_TEST_SUITE_P(StepEstimate, DegradedStep, all_damaged_sites(), name_of_run);

/// Has 3,072 GPUs in two pods, whose 512 uplinks each limit the all-reduce between them. The spines are
/// numbered from 96, after the leaves.
class WidePods : public testing::Test {
 protected:
  /// Returns the estimated and the simulated slowdown once a part has died.
  std::pair<double, double> slowdowns_without(const std::string& name) {
    const SiteChange change{.impairments = {{{part_named(design_.fabric, name)}}}};
    estimate_.apply(change);
    exact_.apply(change);
    return {(estimate_.time(0) / healthy_.duration) - 1, (exact_.time(0) / healthy_.duration) - 1};
  }

  DesignPoint design_ = design_with({"cluster.nodes=384", "fabric={radix=64, tiers=3, oversubscription=[1, 3]}",
                                     "job={model='llama3-8b', pp=1, dp=384, global_batch=384, placement='scattered'}"},
                                    "adaptive");
  Job job_ = design_.place_job();
  Outcome healthy_ = healthy_step_of(design_.fabric, job_);
  StepEstimate estimate_{Team(), design_.fabric, job_, healthy_};
  ExactStep exact_{Team(), design_.fabric, job_};
};

TEST_F(WidePods, LeaveOutOneDeadCoreCableAndCountSeveral) {
  const Seconds work = estimate_.work();
  const auto [first_estimate, first_exact] = slowdowns_without("switch/96/uplink/0");
  EXPECT_NEAR(first_estimate, 0, 1e-9);
  EXPECT_LT(first_exact, 1.0 / 511);
  EXPECT_LT(estimate_.work() - work, Seconds{1e-5});
  for (const char* name : {"switch/97/uplink/3", "switch/98/uplink/5", "switch/99/uplink/1"}) {
    const auto [estimate, exact] = slowdowns_without(name);
    EXPECT_GT(exact, first_exact);
    EXPECT_THAT(estimate, close_to(exact, 0.2)) << name;
  }
}

TEST_F(WidePods, AreSlowedByADeadSpineAsInTheFullStep) {
  const auto [estimate, exact] = slowdowns_without("switch/96");
  EXPECT_GT(exact, 0.001);
  EXPECT_THAT(estimate, close_to(exact, 0.2));
}

/// Has two sites of two site shards each.
class OrderOfAsking : public testing::Test {
 protected:
  /// Gives two timers the same changes. One is asked for every shard, in order, after each change. The other is asked
  /// for only one shard after most changes, and then for all of them backwards, and twice.
  void expect_same_times(StepTimer& in_order, StepTimer& out_of_order) const {
    const Fabric& fabric = design_.fabric;
    const std::uint32_t site_shards = fabric.cluster().workers();
    Dice dice(4);
    std::set<Seconds> seen;
    for (int number = 1; number <= 24; ++number) {
      const Impairment fault = dice.chance(0.5)
                                   ? Impairment{random_part(fabric, PartKind::gpu, dice), dice.one_of({0.5F, 0.9F})}
                                   : Impairment{random_part(fabric, PartKind::link, dice), dice.one_of({0.1F, 0.5F})};
      const SiteChange change{.site = site_of(fabric, fault.part), .impairments = {{fault}}};
      in_order.apply(change);
      out_of_order.apply(change);
      std::vector<Seconds> times(site_shards);
      for (std::uint32_t shard = 0; shard < site_shards; ++shard) seen.insert(times[shard] = in_order.time(shard));
      const std::vector<std::uint32_t> asked = number % 4 == 0 ? std::vector<std::uint32_t>{3, 2, 1, 0, 3, 2, 1, 0}
                                                               : std::vector<std::uint32_t>{dice.below(site_shards)};
      for (const std::uint32_t shard : asked)
        ASSERT_EQ(out_of_order.time(shard).count(), times.at(shard).count()) << "change " << number;
    }
    EXPECT_GT(seen.size(), 2 * site_shards);
  }

  DesignPoint design_ = design_of(
      damaged_scenario, {"cluster={sites=2, workers=2, nodes=16}", "fabric={radix=16, oversubscription=[1, 3]}",
                         "job={model='llama3-8b', global_batch=64, pp=2, dp=16}",
                         "scale_across={sync='diloco', inner_steps=10, rate='400 Gb/s', distance='100 km'}"});
  Job job_ = design_.place_job();
};

TEST_F(OrderOfAsking, ChangesNoEstimate) {
  StepEstimate one(Team(), design_.fabric, job_, healthy_step_of(design_.fabric, job_));
  StepEstimate other = one;
  expect_same_times(one, other);
}

TEST_F(OrderOfAsking, ChangesNoExactStep) {
  ExactStep one(Team(), design_.fabric, job_);
  ExactStep other(Team(), design_.fabric, job_);
  expect_same_times(one, other);
}

TEST_F(OrderOfAsking, ChangesNoPartialStep) {
  const Fabric& fabric = design_.fabric;
  StepEstimate asked_first(Team(), fabric, job_, healthy_step_of(fabric, job_));
  StepEstimate never_asked = asked_first;
  const SiteTimes healthy = asked_first.partial_step_times(0);
  const SiteChange change{.impairments = {{{{PartKind::gpu, fabric.cluster().gpus_of(NodeId{3}).first.index}, 0.5F}}}};
  asked_first.apply(change);
  never_asked.apply(change);
  const SiteTimes first_guess = asked_first.times_in(0, fabric.cluster());
  const SiteTimes partial = asked_first.partial_step_times(0);
  EXPECT_GT(partial[0], 1.1 * healthy[0]);
  EXPECT_EQ(never_asked.partial_step_times(0), partial);
  EXPECT_EQ(never_asked.times_in(0, fabric.cluster()), first_guess);
}

}  // namespace
}  // namespace lightcone
