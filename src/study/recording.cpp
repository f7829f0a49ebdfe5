#include "study/recording.hpp"

#include <cmath>

#include "fabric/part_name.hpp"

namespace lightcone {

Recording::Recording(const Design& design, const Job& job, const Campaign& campaign)
    : fabric_(design.fabric), job_(job) {
  const Rules& rules = campaign.rules();
  header_ = {.name = design.name,
             .scenario = design.document.to_toml(),
             .facts = {{{"healthy_step_time_s", "s"}, rules.healthy_step.count()},
                       {{"checkpoint_interval_s", "s"}, rules.checkpoint.interval.count()},
                       {{"sync_time_s", "s"}, rules.sync.all_reduce.count()},
                       {{"checkpoint_pause_s", "s"}, rules.checkpoint.pause.count()},
                       {{"checkpoint_bytes", "B"}, rules.checkpoint.size.value_or(Bytes{std::nan("")}).value},
                       {{"restart_s", "s"}, rules.restart.count()},
                       {{"gpus", "1"}, static_cast<double>(job.gpus)},
                       {{"sites", "1"}, static_cast<double>(fabric_.cluster().sites)}},
             .causes = campaign.cause_names(),
             .series = {{"goodput", "1"}, {"step_time", "s"}, {"nodes_down", "1"}, {"links_down", "1"}},
             .series_interval_s = rules.series_interval.count()};
  for (const auto& [column, value] : metrics_of({})) header_.metrics.push_back(column);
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
                             header_.causes[incident.cause], name_of(fabric_, incident.target)});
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
  if (job_.model) metrics.push_back({{"tokens_per_second", "1/s"}, pace * job_.model->tokens_per_step});
  metrics.insert(metrics.end(), {{{"interruptions", "1"}, result.interruptions},
                                 {{"nodes_down", "1"}, result.nodes_down},
                                 {{"finished", "1"}, result.finished ? 1.0 : 0.0},
                                 {{"nodes_down_p99", "1"}, result.nodes_down_p99},
                                 {{"network_uptime", "1"}, result.network_uptime},
                                 {{"link_availability", "1"}, result.link_availability},
                                 {{"stock_outs", "1"}, result.stock_outs},
                                 {{"long_haul_bytes", "B"}, result.long_haul_bytes.value}});
  return metrics;
}

}  // namespace lightcone
