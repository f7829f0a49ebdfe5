// Runs the healthy step on the flow model, and builds the mean over stragglers and the estimate from that run.

#include "step/healthy_step.hpp"

#include <algorithm>
#include <utility>

#include "flow/flow_model.hpp"
#include "lightcone/random.hpp"

namespace lightcone {
namespace {

/// Returns the share of its `capped` time that a job's step would take with no power cap. A measured step is all FLOPs.
double share_without_cap(const Team& team, const SiteGroup& group, const Job& job, Seconds capped) {
  const double clock = group.clock();
  if (clock >= 1) return 1;
  if (job.model && job.model->measured_step) return clock;
  Job uncapped = place_job(group.job.value(), group.fabric, group.seed);
  if (const Stragglers::Law law = straggler_law_of(group.job.value()); has_stragglers(law))
    uncapped.step.set_stragglers(Stragglers({.jitter = law.jitter}, group.seed));
  return std::min(1.0, simulate_flows(team, uncapped.step, group.fabric, uncapped.placement, {}, {}).duration / capped);
}

}  // namespace

HealthyStep::HealthyStep(const Team& team, const SiteGroup& group, Job placed, bool estimated, bool measures_links)
    : job(std::move(placed)) {
  const Stragglers::Law law = straggler_law_of(group.job.value());
  const bool straggles = has_stragglers(law);
  if (straggles) job.step.set_stragglers(Stragglers({.jitter = law.jitter}, group.seed));
  Outcome outcome = simulate_flows(team, job.step, group.fabric, job.placement, {},
                                   {.keep_uses = estimated || straggles, .measure_links = measures_links});
  if (straggles) {
    mean.emplace(team, job, outcome, law, stream_key(group.first_site, "mean step"));
    actors_on_node = actors_by_node(job.step, group.fabric.cluster());
  }
  simulated = mean ? mean->time() : outcome.duration;
  time = (job.model ? job.model->measured_step : std::nullopt).value_or(simulated);
  by_worker = worker_step_times(job, outcome);
  counts = outcome.counts;
  uncapped_share = share_without_cap(team, group, job, outcome.duration);
  // The uses are large, so they are handed on without a copy.
  UseTable uses = std::exchange(outcome.uses, {});
  if (measures_links) with_link_use = outcome;
  outcome.uses = std::move(uses);
  if (estimated) estimate.emplace(team, group.fabric, job, std::move(outcome));
}

}  // namespace lightcone
