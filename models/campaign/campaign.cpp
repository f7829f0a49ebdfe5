#include "campaign/campaign.hpp"

#include "campaign/stop_rate.hpp"

#include <fmt/core.h>

#include <cmath>

#include "network/flow_model.hpp"

namespace lightcone {
namespace {

constexpr double most_events = 1e8;
constexpr double most_bins = 1e6;
constexpr double usual_bins = 200;

/// Without a duration, a run to a target is given up after this many times its length without faults.
constexpr double patience = 20;

void check_size(const CampaignSpec& spec, const FailureClocks& clocks, Seconds duration) {
  for (std::uint32_t cause = 0; cause < clocks.causes().size(); ++cause) {
    const double faults = clocks.faults_per_second(cause) * duration.count();
    if (faults <= most_events) continue;
    spec.scenario.table("failures")
        .refuse(fmt::format("{} would strike {:.2g} times a replica, and the limit is {:g}",
                            clocks.causes()[cause].name, faults, most_events));
  }
  if (spec.series_interval && duration / *spec.series_interval > most_bins) {
    spec.scenario.table("output").need("interval").refuse(fmt::format("makes over {:g} bins", most_bins));
  }
}

/// Of one worker.
CheckpointPolicy plan_checkpoints(const CampaignSpec& spec, const Fabric& fabric, const Job& job,
                                  std::uint32_t workers) {
  const double sites = 1.0 * fabric.cluster().sites / workers;
  return spec.checkpoint.resolve({job.model ? std::optional(job.model->state) : std::nullopt, sites,
                                  sites * job.nodes_per_site, 1.0 * job.gpus / workers});
}

/// A switch notices a dead link within about a second (assumed).
Seconds reroute_time(const RecoveryPolicy& recovery, const Transport& transport) {
  return recovery.reroute.value_or(transport.ideal ? Seconds{} : std::min(Seconds{1}, recovery.transport_timeout / 2));
}

Rules make_rules(const CampaignSpec& spec, const Fabric& fabric, const Job& job, const Hazards& hazards,
                 Seconds healthy_step) {
  Rules rules{.healthy_step = healthy_step,
              .recovery = spec.recovery,
              .repair = spec.repair,
              .sync = plan_sync(spec, fabric, job),
              .reroute = reroute_time(spec.recovery, fabric.spec().transport),
              .target_steps = spec.steps};
  rules.workers = rules.sync.inner_steps ? fabric.cluster().sites : 1;
  rules.restart = spec.recovery.restart_time(1.0 * job.gpus / rules.workers);
  rules.checkpoint = plan_checkpoints(spec, fabric, job, rules.workers);
  if (spec.checkpoint.wants_optimal()) {
    const double stops =
        stops_per_second(fabric, job, hazards, spec.recovery, spec.horizon()) * fabric.cluster().sites / rules.workers;
    rules.checkpoint.interval = std::max(
        healthy_step, optimal_interval(rules.checkpoint.pause, stops, spec.duration.value_or(longest_campaign)));
  }
  if (healthy_step < std::chrono::microseconds(1)) spec.scenario.table("job").refuse("a step must take at least 1 us");
  if (spec.tokens) rules.target_steps = std::ceil(*spec.tokens / job.model->tokens_per_step);
  rules.planned_duration = rules.time_limit = spec.duration.value_or(longest_campaign);
  if (rules.target_steps) {
    const Seconds step = healthy_step + rules.sync.exposed(healthy_step);
    const Seconds paused = step * (rules.checkpoint.pause / std::max(rules.checkpoint.interval, step));
    const Seconds undisturbed = *rules.target_steps * (step + paused);
    rules.planned_duration = std::min(rules.time_limit, undisturbed);
    if (!spec.duration) {
      rules.time_limit = std::clamp<Seconds>(patience * undisturbed, std::chrono::days(30), longest_campaign);
    }
  }
  const double pauses = rules.planned_duration / std::max(healthy_step, rules.checkpoint.interval);
  const double syncs = rules.sync.inner_steps
                           ? rules.planned_duration / healthy_step * rules.sync.fragments / *rules.sync.inner_steps
                           : 0;
  if (pauses + syncs > most_events) {
    spec.scenario.table(pauses > syncs ? "checkpoint" : "scale_across")
        .refuse(fmt::format("makes {:.2g} checkpoints and syncs a replica, and the limit is {:g}", pauses + syncs,
                            most_events));
  }
  const Seconds usual_bin = std::max(rules.planned_duration / usual_bins, rules.time_limit / most_bins);
  rules.series_interval = spec.series_interval.value_or(std::chrono::ceil<Nanoseconds>(usual_bin));
  return rules;
}

}  // namespace

void check_campaign(const CampaignSpec& spec, const Fabric& fabric, const Job& job, const Hazards& hazards) {
  const Settings campaign = spec.scenario.table("campaign");
  if (!spec.has_end()) campaign.refuse("needs a duration, or a target of steps or tokens");
  if (spec.tokens && !job.model) campaign.need("tokens").refuse("a measured job has no tokens; use steps");
  if (spec.recovery.elastic && job.replicas.count() == 0) {
    spec.scenario.table("recovery")
        .need("policy")
        .refuse("needs job.dp, which must divide among the sites and divide each one's GPUs");
  }
  plan_sync(spec, fabric, job);
  plan_checkpoints(spec, fabric, job, 1);
  if (spec.duration) check_size(spec, hazards.clocks(), *spec.duration);
}

SyncPlan plan_sync(const CampaignSpec& spec, const Fabric& fabric, const Job& job) {
  // A step that was measured across sites holds its own all-reduce.
  const bool holds_sync = !job.model || (job.model->measured_step && spec.long_haul.is_synchronous());
  return spec.long_haul.plan(fabric.cluster().sites, holds_sync ? std::nullopt : std::optional(job.model->gradients));
}

Campaign::Campaign(const Team& team, const CampaignSpec& spec, const Fabric& fabric, const Job& job, Hazards hazards,
                   std::uint64_t seed, std::optional<Seconds> kept_step)
    : spec_(spec), fabric_(fabric), job_(job), hazards_(std::move(hazards)) {
  const Outcome healthy = simulate_flows(team, job.step, fabric, job.placement, {}, {.keep_uses = !spec.exact_steps});
  healthy_counts_ = healthy.counts;
  own_step_ = (job.model ? job.model->measured_step : std::nullopt).value_or(healthy.duration);
  rules_ = make_rules(spec, fabric, job, hazards_, kept_step.value_or(own_step_));
  rules_.seed = seed;
  rules_.time_scale = rules_.healthy_step / healthy.duration;
  if (!spec.duration) check_size(spec, hazards_.clocks(), rules_.planned_duration);
  if (spec.exact_steps) return;
  estimate_.emplace(team, fabric, job, healthy);
  healthy_steps_ = site_step_times(job, fabric.cluster(), healthy);
  // A measured job has no traffic, so its estimate is exact.
  if (!job.model) return;
  rehearsals_ = spec.rehearsals.value_or(estimate_->affordable_rehearsals());
  full_steps_ = spec.full_steps;
}

}  // namespace lightcone
