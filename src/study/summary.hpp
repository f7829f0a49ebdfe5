#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/records.hpp"
#include "study/statistics.hpp"

namespace lightcone {

/// A design point over all its replicas, in the order of its header's columns.
struct Summary {
  PointHeader header;
  std::size_t replicas;
  std::vector<Statistics> metrics;
  std::vector<double> time_budget;     // means
  std::vector<double> failures;        // means
  std::vector<double> lost_gpu_hours;  // means
  std::vector<AuditRecord> audits;

  double fact(std::string_view name) const;

  /// Null if the job has no such metric.
  const Statistics* metric(std::string_view name) const;
};

/// From records in the order of replicas. Their series and events are not needed.
Summary summarise(const PointHeader& header, const std::vector<ReplicaRecord>& records);

/// A header row, and a row for the point.
std::string to_csv(const Summary& summary);

}  // namespace lightcone
