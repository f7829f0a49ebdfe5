// Defines what a results file holds of a study, of a design point and of a replica.

#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "results/models_version.hpp"

namespace lightcone {

struct Column {
  std::string name;
  std::string units;
};

/// A kind of fault that a study's replicas may all miss, and the metrics of a run that meets it and no other fault.
struct RareEvent {
  std::string name;
  double count;  // in a replica, on average
  std::map<std::string, double> metrics;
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
  std::vector<RareEvent> rare_events;
  /// These hold the JSON of the design's bill and of its healthy step. A job with no traffic has no step to explain.
  std::string bill;
  std::string step;
};

/// What tells a design point from the others of its study.
struct PointName {
  struct Setting {
    std::string json;
    std::string shown;
  };

  std::int64_t number = 0;
  std::string label;
  std::string variant;
  std::vector<Setting> settings;  // for each key of the study; empty where it is left as it is
};

/// What is the same for all points.
struct StudyHeader {
  std::string name;
  std::string scenario;           // TOML
  std::vector<std::string> keys;  // that are swept, or that some variant sets
  std::vector<Column> inputs;     // that are uncertain
  std::uint32_t routings = 1;
  std::int64_t models_version = current_models_version;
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
  double healthy_s = 0;  // of its replica

  /// Whether the estimate is off by at most 30% of the simulated slowdown, or by 0.3% of the step.
  bool agrees() const {
    return std::abs(estimate_s - simulated_s) <= std::max(0.3 * std::abs(simulated_s - healthy_s), 0.003 * healthy_s);
  }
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
  std::vector<double> inputs;  // as drawn, in the order of the study's
  double healthy_step_s = 0;   // which its routing and inputs may change
  /// This is set if it went without the audit or the event log that a replica of its number has.
  bool is_brief = false;
};

}  // namespace lightcone
