// Runs some replicas of a scenario on one healthy step, and prints their processor times and results as JSON. It leaves
// out the replicas that audit, so each of its replicas is a "further" one.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <ctime>
#include <string>

#include "study/baseline.hpp"

namespace lightcone {
namespace {

double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

void run_replicas(const char* scenario, std::uint32_t count, const std::vector<std::string>& overrides) {
  const auto design = std::make_shared<const DesignPoint>(Document::load(scenario, overrides));
  const Team core;
  const Baseline baseline(core, design);
  std::vector<Seconds> times;
  for (const HealthyStep& step : baseline.steps()) times.push_back(step.time);
  const Campaign campaign(design->campaign, design->groups, baseline.steps(), times, baseline.checkpoint_traffic());
  // The lists of parts are made once, when they are first needed, which belongs to the set-up.
  for (std::size_t group = 0; group < times.size(); ++group) campaign.hazards().of(group).clocks.clocks_in(0);
  const double set_up = processor_seconds();

  std::vector<double> seconds;
  std::vector<double> goodputs;
  std::vector<double> slowed;
  std::vector<std::string> steps;
  const std::uint32_t first = design->campaign.audited_replicas;
  for (std::uint32_t replica = first; replica < first + count; ++replica) {
    const double start = processor_seconds();
    const ReplicaResult result = campaign.run_replica(core, replica).value();
    seconds.push_back(processor_seconds() - start);
    goodputs.push_back(result.share(Spent::productive));
    slowed.push_back(result.share(Spent::slowed));
    for (const double step : result.series.step_time) steps.push_back(std::isnan(step) ? "null" : fmt::to_string(step));
  }
  fmt::print(R"({{"set_up_s": {}, "healthy_step_s": {}, "replica_s": {}, "goodput": {}, "slowed": {}, "step_s": [{}]}})"
             "\n",
             set_up, times.front().count(), seconds, goodputs, slowed, fmt::join(steps, ", "));
}

}  // namespace
}  // namespace lightcone

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: replicas SCENARIO COUNT [KEY=VALUE]...");
  lightcone::run_replicas(argv[1], std::stoul(argv[2]), {argv + 3, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
