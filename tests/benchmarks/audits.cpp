// Runs some replicas of a scenario on one healthy step, and has each audit its estimate as a study's first four do.
// Prints the estimated and the simulated step times as JSON.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "study/baseline.hpp"

namespace lightcone {
namespace {

void audit_replicas(const char* scenario, std::uint32_t count, const std::vector<std::string>& overrides) {
  const auto design = std::make_shared<DesignPoint>(Document::load(scenario, overrides));
  design->campaign.audited_replicas = count;
  const Baseline baseline(Team(), design);
  const Campaign campaign(design->campaign, design->groups, baseline.steps(), baseline.step_times(),
                          baseline.checkpoint_traffic());
  std::vector<double> estimates;
  std::vector<double> simulated;
  for (std::uint32_t replica = 0; replica < count; ++replica) {
    if (const std::optional<Audit> audit = campaign.run_replica(Team(), replica).value().audit) {
      estimates.push_back(audit->estimate.count());
      simulated.push_back(audit->simulated.count());
    }
  }
  fmt::print("{{\"estimate_s\": {}, \"simulated_s\": {}}}\n", estimates, simulated);
}

}  // namespace
}  // namespace lightcone

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: audits SCENARIO COUNT [KEY=VALUE]...");
  lightcone::audit_replicas(argv[1], std::stoul(argv[2]), {argv + 3, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
