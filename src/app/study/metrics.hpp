// Gives access to the one table of metrics. A metric is a number that each replica yields.

#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "results/hdf5.hpp"
#include "results/records.hpp"

namespace lightcone {

class CostModel;
struct ReplicaResult;

/// What the metrics need to know of a design, besides a replica's result.
struct MetricContext {
  std::uint32_t sites = 1;
  /// Only a job with a model has this.
  std::optional<double> tokens_per_step;
  /// The quality table asks for this share of further tokens.
  double extra_tokens = 0;
  bool has_deliveries = false;
  bool has_uncertain_inputs = false;
  std::shared_ptr<const CostModel> costs;
};

/// The values that a metric can take. Its intervals never reach beyond them.
struct MetricRange {
  double least;
  double most;
};

/// Returns the metrics that such a design has, in the table's order, each with its value in this replica.
std::vector<std::pair<Column, double>> measure_metrics(const ReplicaResult& result, const MetricContext& context);

MetricRange range_of_metric(std::string_view name);

/// Sorts the metrics and the parts of the time budget into their tables' order, since a file lists them by name.
void sort_metrics(PointHeader& header);

/// Gives each dataset of /replicas and /time_budget its title, range and order, so that readers need no list of them.
void describe_metrics(hdf5::File& results);

}  // namespace lightcone
