#include "campaign/anchored_step.hpp"

#include <cmath>
#include <numeric>

#include "lightcone/random.hpp"

namespace lightcone {
namespace {

/// The share of the healthy step by which an estimate may differ from its anchor's.
constexpr double reach = 0.003;

/// Simulations that are free from the start.
constexpr double advance = 4;

}  // namespace

AnchoredStep::AnchoredStep(StepModel& estimate, ExactStep& exact, const std::vector<Seconds>& healthy, Ration ration)
    : estimate_(estimate), exact_(exact), ration_(ration) {
  for (const Seconds time : healthy) sites_.push_back({{time, time}, {time, time}});
}

Seconds AnchoredStep::step_time(std::uint32_t site, const ClusterState& state, const SiteChanges& changes) {
  const Seconds estimate = estimate_.step_time(site, state, changes);
  if (ration_.steps == 0 || std::isinf(estimate.count())) return estimate;
  auto& [healthy, latest] = sites_[site];
  const Router router = state.router();
  // Hashed flows all take new paths when their node moves, and the estimate may miss what that does.
  std::uint64_t hosts = 0;
  for (const auto& [home, host] : router.placement.moves()) {
    if (router.fabric.spec().routing != Routing::adaptive && router.fabric.cluster().site_of(home) == site)
      hosts += mix(mix(0, home.index), host.index);
  }
  const auto distance = [&](const Anchor& anchor) {
    return std::pair(anchor.hosts != hosts, std::chrono::abs(estimate - anchor.estimate));
  };
  const Anchor& nearer = distance(latest) < distance(healthy) ? latest : healthy;
  const double free = std::min<double>(ration_.steps, advance + (ration_.steps * (changes.until / ration_.time)));
  if (distance(nearer) <= std::pair(false, reach * healthy.simulated) || spent_ + 1 > free) {
    return nearer.simulated + (estimate - nearer.estimate);
  }
  ++spent_;
  latest = {estimate, exact_.step_time(site, state.state_of(site)), hosts};
  return latest.simulated;
}

std::uint32_t affordable_steps(const Program& step, const EngineCounts& healthy) {
  constexpr std::uint64_t allowance = 2'000'000;
  constexpr std::uint64_t events_a_transfer = 4;
  constexpr std::uint64_t most = 64;
  std::uint64_t events = std::reduce(healthy.events_per_rank.begin(), healthy.events_per_rank.end(), std::uint64_t{1});
  for (const Pattern& pattern : step.patterns()) events += events_a_transfer * pattern.transfers.size();
  return static_cast<std::uint32_t>(std::min(most, allowance / events));
}

}  // namespace lightcone
