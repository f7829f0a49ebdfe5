// Turns a campaign's facts and its replicas' results into the records that are stored.

#include "study/recording.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

namespace lightcone {
namespace {

/// Returns the time of the target's steps at the healthy pace, if no replica can be done sooner. One can if some
/// workers may run ahead of the slowest, or if a power cap bites less before the last delivery.
std::optional<Seconds> shortest_run(const DesignPoint& design, const Campaign& campaign) {
  const auto slows_down = [](const SiteGroup& group) { return !group.deliveries.empty() && group.clock() < 1; };
  const std::optional<double> steps = campaign.timetable().target_steps;
  if (!steps || !campaign.sync().method().keeps_workers_in_step() || std::ranges::any_of(design.groups, slows_down))
    return std::nullopt;
  return *steps * campaign.slowest_worker().healthy_step;
}

}  // namespace

Recording::Recording(const DesignPoint& design, const Campaign& campaign, std::shared_ptr<const CostModel> costs,
                     bool has_uncertain_inputs) {
  const WorkerConfig& config = campaign.slowest_worker();
  const SyncPlan& sync = campaign.sync();
  const std::uint32_t sites = sync.spec().graph.sites;
  context_ = {.sites = sites, .extra_tokens = sync.extra_tokens().value_or(0)};
  if (campaign.placed_jobs().front().job.model) context_.tokens_per_step = tokens_per_step(campaign.placed_jobs());
  context_.has_deliveries =
      std::ranges::any_of(design.groups, [](const SiteGroup& group) { return !group.deliveries.empty(); });
  context_.has_uncertain_inputs = has_uncertain_inputs;
  context_.costs = std::move(costs);
  double gpus = 0;
  for (const PlacedJob& placed_job : campaign.placed_jobs()) gpus += placed_job.job.gpus;

  header_ = {.name = design.name,
             .scenario = design.document.to_toml(),
             .facts = {{{"healthy_step_time_s", "s"}, config.healthy_step.count()},
                       {{"checkpoint_interval_s", "s"}, config.checkpoint.interval.count()},
                       {{"sync_time_s", "s"}, sync.all_reduce().count()},
                       {{"checkpoint_pause_s", "s"}, config.checkpoint.snapshot.count()},
                       {{"checkpoint_delay_s", "s"}, (config.checkpoint.pause - config.checkpoint.snapshot).count()},
                       {{"checkpoint_bytes", "B"}, config.checkpoint.size.value_or(Bytes{std::nan("")}).value},
                       {{"restart_s", "s"}, config.restart.count()},
                       {{"detect_s", "s"}, design.campaign.recovery.detect.count()},
                       {{"gpus", "1"}, gpus},
                       {{"sites", "1"}, 1.0 * sites},
                       {{"workers", "1"}, sync.method().splits_job() ? size32(sync.worker_sites()) : 1.0},
                       {{"quality_applied", "1"}, sync.extra_tokens() ? 1.0 : 0.0},
                       {{"extra_tokens", "1"}, context_.extra_tokens}},
             .causes = campaign.cause_names(),
             .series = {{"goodput", "1"}, {"step_time", "s"}, {"nodes_down", "1"}, {"links_down", "1"}},
             .series_interval_s = campaign.timetable().series_interval.count()};
  if (const auto time = shortest_run(design, campaign))
    header_.facts.push_back({{"shortest_run_s", "s"}, time->count()});
  for (const auto& [column, value] : measure_metrics({.waiting = std::vector<double>(sites)}, context_))
    header_.metrics.push_back(column);
  for (const std::string_view name : spent_names) header_.time_budget.push_back({std::string(name), "1"});
}

ReplicaRecord Recording::record(std::uint32_t replica, ReplicaResult result) const {
  ReplicaSeries& series = result.series;
  ReplicaRecord record{.replica = replica,
                       .time_budget = {result.time_budget.begin(), result.time_budget.end()},
                       .failures = result.failures,
                       .lost_gpu_hours = result.lost_gpu_hours,
                       .series = {std::move(series.goodput), std::move(series.step_time), std::move(series.nodes_down),
                                  std::move(series.links_down)}};
  for (const auto& [column, value] : measure_metrics(result, context_)) record.metrics.push_back(value);
  for (const Incident& incident : result.incidents) {
    record.events.push_back({incident.time.count(),
                             std::string(incident_names[static_cast<std::size_t>(incident.kind)]),
                             header_.causes[incident.cause], incident.target});
  }
  if (result.audit) record.audits.push_back({result.audit->estimate.count(), result.audit->simulated.count()});
  return record;
}

}  // namespace lightcone
