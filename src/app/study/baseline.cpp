// Simulates the healthy step of each group of sites, and says which designs can share it.
#include "study/baseline.hpp"

#include <fmt/format.h>

#include "design/step_inputs.hpp"

namespace lightcone {

Baseline::Baseline(const Team& team, std::shared_ptr<const DesignPoint> design, bool measures_links)
    : design_(std::move(design)) {
  std::vector<Job> jobs = design_->place_jobs(DesignPoint::Measured::elsewhere);
  check_campaign(design_->campaign, design_->groups, jobs);
  for (Job& job : jobs) {
    steps_.emplace_back(team, design_->groups[steps_.size()], std::move(job), !design_->campaign.exact_steps,
                        measures_links);
  }
}

std::vector<Seconds> Baseline::step_times() const {
  std::vector<Seconds> times;
  times.reserve(steps_.size());
  for (const HealthyStep& step : steps_) times.push_back(step.time);
  return times;
}

std::string Baseline::key_of(const DesignPoint& design) {
  return fmt::format("{} {} {}", design.campaign.exact_steps, design.fabric.spec().nic_failover,
                     StepInputs(design).text());
}

}  // namespace lightcone
