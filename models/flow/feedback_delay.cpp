// Derives the feedback delay from the durations of the phases that cross regions.

#include "flow/feedback_delay.hpp"

#include <algorithm>

namespace lightcone {
namespace {

/// Returns 1% for a large program. A small program has few windows whatever its delay, so its share is smaller in
/// proportion, down to a thirtieth of that.
double share_of_median(const Program& program) {
  constexpr double large = 200'000;
  return 0.01 * std::clamp(program.uses() / large, 1.0 / 30, 1.0);
}

}  // namespace

Seconds choose_feedback_delay(const Program& program, std::vector<CrossingPhase> crossings, double of_shortest) {
  if (crossings.empty()) return Seconds{0};
  std::ranges::sort(crossings);
  double half = 0;
  for (const CrossingPhase& crossing : crossings) half += crossing.bytes / 2;
  const auto median = std::find_if(crossings.begin(), crossings.end() - 1,
                                   [&](const CrossingPhase& crossing) { return (half -= crossing.bytes) <= 0; });
  return Seconds{std::min(median->seconds * share_of_median(program), crossings.front().seconds * of_shortest)};
}

}  // namespace lightcone
