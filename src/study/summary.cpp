#include "study/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lightcone {

double Summary::fact(std::string_view name) const {
  return std::ranges::find(header.facts, name, [](const auto& fact) { return fact.first.name; })->second;
}

const Statistics* Summary::metric(std::string_view name) const {
  const auto found = std::ranges::find(header.metrics, name, &Column::name);
  return found == header.metrics.end() ? nullptr : &metrics[found - header.metrics.begin()];
}

Summary summarise(const PointHeader& header, const std::vector<ReplicaRecord>& records) {
  const auto of_columns = [&](std::vector<double> ReplicaRecord::* member) {
    std::vector<Statistics> columns;
    for (std::size_t column = 0; column < (records.front().*member).size(); ++column) {
      std::vector<double> samples;
      samples.reserve(records.size());
      for (const ReplicaRecord& record : records) samples.push_back((record.*member)[column]);
      columns.push_back(summarise(std::move(samples)));
    }
    return columns;
  };
  Summary summary{header, records.size(), of_columns(&ReplicaRecord::metrics)};
  for (const Statistics& share : of_columns(&ReplicaRecord::time_budget)) summary.time_budget.push_back(share.mean);
  for (const Statistics& count : of_columns(&ReplicaRecord::failures)) summary.failures.push_back(count.mean);
  for (const Statistics& hours : of_columns(&ReplicaRecord::lost_gpu_hours))
    summary.lost_gpu_hours.push_back(hours.mean);
  for (const ReplicaRecord& record : records) {
    summary.audits.insert(summary.audits.end(), record.audits.begin(), record.audits.end());
  }
  return summary;
}

std::string to_csv(const Summary& summary) {
  std::vector<std::string> names{"point", "replicas"};
  std::vector<std::string> cells{"0", std::to_string(summary.replicas)};
  const auto add = [&](std::string name, double value) {
    names.push_back(std::move(name));
    cells.push_back(std::isnan(value) ? "" : fmt::format("{}", value));
  };
  for (const auto& [column, value] : summary.header.facts) add(column.name, value);
  for (const Column& column : summary.header.metrics) {
    const Statistics& metric = *summary.metric(column.name);
    add(column.name, metric.mean);
    add(column.name + "_low", metric.low);
    add(column.name + "_high", metric.high);
    add(column.name + "_p05", metric.p05);
    add(column.name + "_p50", metric.p50);
    add(column.name + "_p95", metric.p95);
  }
  for (std::size_t account = 0; account < summary.time_budget.size(); ++account) {
    add("time_" + summary.header.time_budget[account].name, summary.time_budget[account]);
  }
  return fmt::format("{}\n{}\n", fmt::join(names, ","), fmt::join(cells, ","));
}

}  // namespace lightcone
