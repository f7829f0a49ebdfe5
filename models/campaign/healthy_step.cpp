#include "campaign/healthy_step.hpp"

#include "network/flow_model.hpp"

namespace lightcone {

HealthyStep::HealthyStep(const Team& team, const Fabric& fabric, Job placed, bool estimated) : job(std::move(placed)) {
  const Outcome outcome = simulate_flows(team, job.step, fabric, job.placement, {}, {.keep_uses = estimated});
  simulated = outcome.duration;
  time = (job.model ? job.model->measured_step : std::nullopt).value_or(simulated);
  by_worker = worker_step_times(job, outcome);
  counts = outcome.counts;
  if (estimated) estimate.emplace(team, fabric, job, outcome);
}

std::vector<Seconds> healthy_steps(const Team& team, std::span<const SiteGroup> groups, std::span<const Job> jobs) {
  std::vector<Seconds> times;
  for (const Job& job : jobs) times.push_back(HealthyStep(team, groups[times.size()].fabric, job, false).time);
  return times;
}

}  // namespace lightcone
