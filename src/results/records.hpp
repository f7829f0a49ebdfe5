#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lightcone {

struct Column {
  std::string name;
  std::string units;
};

/// What is the same for all replicas of a design point: its facts, and the names of what each replica records.
struct PointHeader {
  std::string name;
  std::string scenario;  // resolved TOML
  std::vector<std::pair<Column, double>> facts;
  std::vector<Column> metrics;
  std::vector<Column> time_budget;
  std::vector<std::string> causes;
  std::vector<Column> series;
  double series_interval_s;
};

struct EventRecord {
  double time_s;
  std::string kind;
  std::string cause;
  std::string target;
};

struct AuditRecord {
  double estimate_s;
  double simulated_s;
};

/// One replica's numbers, in the order of its header's columns.
struct ReplicaRecord {
  std::int64_t replica = 0;
  std::vector<double> metrics;
  std::vector<double> time_budget;
  std::vector<double> failures;
  std::vector<double> lost_gpu_hours;
  std::vector<std::vector<double>> series;
  std::vector<EventRecord> events;
  std::vector<AuditRecord> audits;
};

}  // namespace lightcone
