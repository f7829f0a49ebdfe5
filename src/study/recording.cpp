#include "study/recording.hpp"

#include <cmath>

#include <fmt/format.h>

namespace lightcone {

Recording::Recording(const Design& design, const Campaign& campaign)
    : extra_tokens_(campaign.sync().extra_tokens().value_or(0)) {
  if (campaign.stakes().front().job.model) tokens_per_step_ = tokens_per_step(campaign.stakes());
  const Rules& rules = campaign.rules();
  const SyncPlan& sync = campaign.sync();
  const std::uint32_t sites = sync.spec().graph.sites;
  double gpus = 0;
  for (const Stake& stake : campaign.stakes()) gpus += stake.job.gpus;

  header_ = {.name = design.name,
             .scenario = design.document.to_toml(),
             .facts = {{{"healthy_step_time_s", "s"}, rules.healthy_step.count()},
                       {{"checkpoint_interval_s", "s"}, rules.checkpoint.interval.count()},
                       {{"sync_time_s", "s"}, sync.all_reduce().count()},
                       {{"checkpoint_pause_s", "s"}, rules.checkpoint.pause.count()},
                       {{"checkpoint_bytes", "B"}, rules.checkpoint.size.value_or(Bytes{std::nan("")}).value},
                       {{"restart_s", "s"}, rules.restart.count()},
                       {{"gpus", "1"}, gpus},
                       {{"sites", "1"}, 1.0 * sites},
                       {{"workers", "1"}, sync.method().inner_steps ? size32(sync.worker_sites()) : 1.0},
                       {{"quality_applied", "1"}, sync.extra_tokens() ? 1.0 : 0.0},
                       {{"extra_tokens", "1"}, extra_tokens_}},
             .causes = campaign.cause_names(),
             .series = {{"goodput", "1"}, {"step_time", "s"}, {"nodes_down", "1"}, {"links_down", "1"}},
             .series_interval_s = campaign.timetable().series_interval.count()};
  for (const auto& [column, value] : metrics_of({.waiting = std::vector<double>(sites)}))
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
  for (const auto& [column, value] : metrics_of(result)) record.metrics.push_back(value);
  for (const Incident& incident : result.incidents) {
    record.events.push_back({incident.time.count(),
                             std::string(incident_names[static_cast<std::size_t>(incident.kind)]),
                             header_.causes[incident.cause], incident.target});
  }
  if (result.audit) record.audits.push_back({result.audit->estimate.count(), result.audit->simulated.count()});
  return record;
}

std::vector<std::pair<Column, double>> Recording::metrics_of(const ReplicaResult& result) const {
  const double pace = result.steps / result.duration.count();
  std::vector<std::pair<Column, double>> metrics{{{"goodput", "1"}, result.share(Spent::productive)},
                                                 {{"steps", "1"}, result.steps},
                                                 {{"duration_s", "s"}, result.duration.count()},
                                                 {{"steps_per_second", "1/s"}, pace}};
  if (tokens_per_step_) metrics.push_back({{"tokens_per_second", "1/s"}, pace * *tokens_per_step_});
  metrics.insert(metrics.end(), {{{"interruptions", "1"}, result.interruptions},
                                 {{"nodes_down", "1"}, result.nodes_down},
                                 {{"finished", "1"}, result.finished ? 1.0 : 0.0},
                                 {{"nodes_down_p99", "1"}, result.nodes_down_p99},
                                 {{"network_uptime", "1"}, result.network_uptime},
                                 {{"link_availability", "1"}, result.link_availability},
                                 {{"stock_outs", "1"}, result.stock_outs},
                                 {{"long_haul_bytes", "B"}, result.long_haul.bytes.value},
                                 {{"long_haul_use", "1"}, result.long_haul.use},
                                 {{"mean_sync_time_s", "s"}, result.long_haul.sync_time.count()},
                                 {{"effective_steps_per_second", "1/s"}, pace / (1 + extra_tokens_)}});
  if (tokens_per_step_)
    metrics.push_back({{"effective_tokens_per_second", "1/s"}, pace * *tokens_per_step_ / (1 + extra_tokens_)});
  for (std::size_t site = 0; result.waiting.size() > 1 && site < result.waiting.size(); ++site) {
    metrics.push_back({{fmt::format("waiting_site_{}", site), "1"}, result.waiting[site]});
  }
  return metrics;
}

}  // namespace lightcone
