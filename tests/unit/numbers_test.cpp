#include <cmath>
#include <limits>
#include <set>
#include <tuple>

#include "lightcone/time.hpp"
#include "lightcone/units.hpp"
#include "study/statistics.hpp"
#include "support.hpp"

namespace lightcone {
namespace {

using Words = std::array<std::uint32_t, 4>;

TEST(Philox, GivesTheKnownAnswersOfRandom123) {
  EXPECT_EQ(philox({0, 0, 0, 0}, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(philox({~0U, ~0U, ~0U, ~0U}, ~0ULL), (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(RandomStream, DiffersWithSeedPurposeReplicaAndPart) {
  const std::uint64_t key = stream_key(1, "a");
  std::set<std::uint64_t> draws;
  for (RandomStream stream :
       {RandomStream(key, 0, 0), RandomStream(stream_key(2, "a"), 0, 0), RandomStream(stream_key(1, "b"), 0, 0),
        RandomStream(key, 1, 0), RandomStream(key, 0, 1), RandomStream(key, 0, 1ULL << 32)}) {
    for (int draw = 0; draw < 100; ++draw) draws.insert(stream());
  }
  EXPECT_EQ(draws.size(), 600);
}

TEST(RandomStream, HasTheMeanAndSpreadOfAUniformVariable) {
  RandomStream stream(stream_key(1, "a"), 0, 0);
  std::vector<double> draws(100'000);
  for (double& draw : draws) draw = stream.uniform();
  EXPECT_NEAR(summarise(draws).mean.value, 0.5, 0.004);
  EXPECT_NEAR(deviation_of(draws), std::sqrt(1.0 / 12), 0.002);
}

TEST(Time, RoundsToTheNearestTick) {
  EXPECT_EQ(to_ticks<Picoseconds>(Seconds{1.4e-12}).count(), 1);
  EXPECT_EQ(to_ticks<Picoseconds>(Seconds{1.6e-12}).count(), 2);
  EXPECT_EQ(to_ticks<Nanoseconds>(Seconds{54 * 86400}).count(), 4'665'600'000'000'000);
  EXPECT_EQ(since_start(after(Instant<Picoseconds>{}, Seconds{0.25})).count(), 0.25);
}

TEST(Time, StopsAtNeverInsteadOfOverflowing) {
  constexpr Seconds infinite{std::numeric_limits<double>::infinity()};
  EXPECT_TRUE(to_ticks<Picoseconds>(std::chrono::days(53)) < forever<Picoseconds>);
  EXPECT_TRUE(to_ticks<Picoseconds>(std::chrono::days(200)) == forever<Picoseconds>);
  EXPECT_TRUE(after(never<Nanoseconds>, infinite) == never<Nanoseconds>);
}

TEST(Units, AreReadIntoBaseUnits) {
  using enum Dimension;
  const std::vector<std::tuple<const char*, Dimension, double>> cases{
      {"400 Gb/s", rate, 50e9}, {"50 GB/s", rate, 50e9},
      {"1.6Tbps", rate, 200e9}, {"1 GiB", size, 1 << 30},
      {"10 GB", size, 1e10},    {"1_000", size, 1000},
      {"5 us", time, 5e-6},     {"1,5 s", time, 1.5},
      {"54 d", time, 4665600},  {"5e6 h", time, 1.8e10},
      {"30 m", length, 30},     {"1000 km", length, 1e6},
      {"18 W", power, 18},      {"200 FIT", failure_rate, 200 / 3.6e12}};
  for (const auto& [text, dimension, value] : cases) {
    EXPECT_THAT(parse_quantity(text, dimension), close_to(value, 1e-14)) << text;
  }
}

TEST(Units, ThatAreMissingWrongOrAmbiguousAreRefused) {
  using enum Dimension;
  const std::vector<std::tuple<const char*, Dimension, const char*>> cases{
      {"5", time, "needs a unit"},        {"5 GB", time, "unknown unit"}, {"400 gb/s", rate, "could mean"},
      {"1 Gb", size, "bits or bytes"},    {"1,500 s", time, "comma"},     {"-1 s", time, "negative"},
      {"nan s", time, "expected a time"}, {"1e30 B", size, "at most"}};
  for (const auto& one : cases) {
    EXPECT_THAT(refusal_of([&] { parse_quantity(std::get<0>(one), std::get<1>(one)); }),
                testing::HasSubstr(std::get<2>(one)));
  }
}

TEST(Units, AreShownWithThreeDigitsInTheUnitThatSuits) {
  EXPECT_EQ(to_text(Seconds{0.012345}), "12.3 ms");
  EXPECT_EQ(to_text(Seconds{5400}), "1.5 h");
  EXPECT_EQ(to_text(Bytes{2e12}), "2 TB");
  EXPECT_EQ(to_text(Rate{50e9}), "400 Gb/s");
  EXPECT_EQ(to_text(Watts{9.6e6}), "9.6 MW");
  EXPECT_EQ(with_commas(1'002'003), "1,002,003");
}

TEST(Statistics, GiveStudentsIntervalAndInterpolatedQuantiles) {
  const Statistics statistics = summarise({4, 1, 5, 2, 3});
  const double margin = 2.776445 * std::sqrt(2.5 / 5);  // t with 4 degrees of freedom
  EXPECT_THAT(statistics.mean.value, close_to(3));
  EXPECT_THAT(statistics.mean.low, close_to(3 - margin));
  EXPECT_THAT(statistics.mean.high, close_to(3 + margin));
  EXPECT_THAT(statistics.p05, close_to(1.2));
  EXPECT_THAT(statistics.quantiles[0].value, close_to(3));
  EXPECT_THAT(statistics.p95, close_to(4.8));
}

TEST(Statistics, OfOneSampleHaveNoInterval) {
  const Statistics statistics = summarise({7});
  EXPECT_EQ(statistics.mean.value, 7);
  EXPECT_EQ(statistics.p95, 7);
  EXPECT_TRUE(std::isnan(statistics.mean.low) && std::isnan(statistics.mean.high));
}

}  // namespace
}  // namespace lightcone
