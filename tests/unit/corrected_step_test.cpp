// Tests how a quick timer is corrected, with timers whose answers the test sets.

#include "step/corrected_step.hpp"

#include "support.hpp"

namespace lightcone {
namespace {

struct SetTimer final : StepTimer {
  void apply(const SiteChange& /*change*/) override {}
  Seconds time(std::uint32_t /*site_shard*/) override { return answer; }

  Seconds answer{1};
};

/// The healthy step takes 1 s.
class Correction : public testing::Test {
 protected:
  CorrectedStep with(CorrectedStep::Budget budget) {
    const auto finer = [this](std::uint32_t /*site*/) {
      ++asked_;
      return SiteTimes{fine_};
    };
    return {quick_, finer, design_.fabric.cluster(), {Seconds{1}}, budget};
  }

  /// Returns the corrected time after a change to the network, of which the two timers give these answers.
  double time_of(CorrectedStep& corrected, double quick, double fine) {
    quick_.answer = Seconds{quick};
    fine_ = Seconds{fine};
    corrected.apply({.impairments = {{{{PartKind::link, 0}}}}});
    return corrected.time(0).count();
  }

  DesignPoint design_ = design_of("cluster.nodes = 2", {});
  SetTimer quick_;
  Seconds fine_{1};
  int asked_ = 0;
};

TEST_F(Correction, ShrinksWithTheDelayThatItWasMadeFor) {
  CorrectedStep corrected = with({4, Seconds{1}});
  EXPECT_THAT(time_of(corrected, 1.004, 1.008), close_to(1.008));
  EXPECT_THAT(time_of(corrected, 1.0025, 1.005), close_to(1.005));
  EXPECT_THAT(time_of(corrected, 1.001, 1.002), close_to(1.002));
  EXPECT_THAT(time_of(corrected, 1, 1), close_to(1));
  EXPECT_EQ(asked_, 1);
}

TEST_F(Correction, IsMadeSoonerOnceTheQuickTimerHasMissedMostOfADelay) {
  CorrectedStep corrected = with({4, Seconds{1}});
  time_of(corrected, 1.01, 1.05);
  EXPECT_THAT(time_of(corrected, 1.002, 1.03), close_to(1.03));
}

TEST_F(Correction, KeepsToABudgetThatIsALimit) {
  CorrectedStep corrected = with({1, Seconds{1}, true});
  time_of(corrected, 1.1, 1.05);
  time_of(corrected, 1.2, 1.02);
  EXPECT_EQ(asked_, 1);
}

TEST_F(Correction, OverdrawsAnyOtherBudgetIfTheQuickTimerHasFailed) {
  CorrectedStep corrected = with({1, Seconds{1}, false});
  time_of(corrected, 1.1, 1.05);
  EXPECT_THAT(time_of(corrected, 1.2, 1.02), close_to(1.02));
}

TEST_F(Correction, FindsADelayThatAFailingQuickTimerOverlooks) {
  CorrectedStep corrected = with({4, Seconds{1}, false});
  time_of(corrected, 1.1, 1.11);
  EXPECT_THAT(time_of(corrected, 1, 1.02), close_to(1.02));
}

TEST_F(Correction, OverdrawsNoBudgetWhileTheQuickTimerHasBeenRight) {
  CorrectedStep corrected = with({1, Seconds{1}, false});
  time_of(corrected, 1.1, 1.1);
  EXPECT_THAT(time_of(corrected, 1.2, 1.2), close_to(1.2));
  EXPECT_EQ(asked_, 1);
}

}  // namespace
}  // namespace lightcone
