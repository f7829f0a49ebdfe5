// Holds the one table of metrics. An entry here is all that a metric needs to reach results.h5, summary.csv, the JSON
// of `run` and the report.

#include "study/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <limits>

#include "campaign/accounting/replica_result.hpp"
#include "study/cost_model.hpp"

namespace lightcone {
namespace {

/// What a metric is computed from.
struct Replica : MetricContext {
  const ReplicaResult& result;
  const RunCost& cost;
  /// A metric of the topic "site" is computed once for each site, which this names.
  std::uint32_t site = 0;

  double steps_per_second() const { return result.steps / result.duration.count(); }
  std::optional<double> tokens_per_second() const {
    return tokens_per_step ? std::optional(steps_per_second() * *tokens_per_step) : std::nullopt;
  }
  /// Takes out of a pace the work that only makes up for the quality table's extra tokens.
  std::optional<double> effective(std::optional<double> pace) const {
    return pace ? std::optional(*pace / (1 + extra_tokens)) : std::nullopt;
  }
  /// Without uncertain inputs such a figure is the same in all replicas, and is a fact of the design instead.
  std::optional<double> if_drawn(double figure) const {
    return has_uncertain_inputs ? std::optional(figure) : std::nullopt;
  }
};

struct Metric {
  std::string_view name;
  std::string_view units;
  MetricRange range;
  /// The report has a table for each of "run", "long_haul" and "cost". A "site" metric exists only with several sites,
  /// and has the site's number after its name.
  std::string_view topic;
  std::string_view title;
  std::string_view meaning;
  /// Returns nothing if the design has no such metric. Whether it does must not depend on the replica's result.
  std::function<std::optional<double>(const Replica&)> value;
};

constexpr MetricRange share{0, 1};
constexpr MetricRange amount{0, std::numeric_limits<double>::infinity()};

const std::vector<Metric>& metric_table() {
  // clang-format off
  static const std::vector<Metric> table{
      {"goodput", "1", share, "run", "Goodput",
       "The work kept, over what the job would do in that time with all its nodes, and no faults, checkpoints, power "
       "cap or waiting between sites",
       [](const Replica& it) { return it.result.share(Spent::productive); }},
      {"steps", "1", amount, "run", "Steps kept",
       "The steps kept, as a mean over workers that is weighted by their tokens",
       [](const Replica& it) { return it.result.steps; }},
      {"duration_s", "s", amount, "run", "Duration",
       "The time until the target was reached, or the time was up",
       [](const Replica& it) { return it.result.duration.count(); }},
      {"steps_per_second", "1/s", amount, "run", "Steps kept a second",
       "The steps kept, over the duration",
       [](const Replica& it) { return it.steps_per_second(); }},
      {"tokens_per_second", "1/s", amount, "run", "Tokens kept a second",
       "The tokens of the steps kept, over the duration",
       [](const Replica& it) { return it.tokens_per_second(); }},
      {"interruptions", "1", amount, "run", "Interruptions",
       "The stops, planned or not, summed over workers",
       [](const Replica& it) { return it.result.interruptions; }},
      {"nodes_down", "1", amount, "run", "Nodes down, mean over time",
       "The mean number of nodes that are down, spares included",
       [](const Replica& it) { return it.result.nodes_down; }},
      {"finished", "1", share, "status", "Finished",
       "1, or 0 for a replica that met its time limit before its target",
       [](const Replica& it) { return it.result.finished ? 1.0 : 0.0; }},
      {"nodes_down_p99", "1", amount, "run", "Nodes down, in the worst 1% of time",
       "The number of nodes down that is exceeded for 1% of the time",
       [](const Replica& it) { return it.result.nodes_down_p99; }},
      {"network_uptime", "1", share, "run", "Time that no network fault has stopped",
       "The share of time in which no fault of the network has the job stalled or in recovery",
       [](const Replica& it) { return it.result.network_uptime; }},
      {"link_availability", "1", share, "run", "Cables that are up",
       "The mean share of cables that are up",
       [](const Replica& it) { return it.result.link_availability; }},
      {"stock_outs", "1", amount, "run", "Repairs that waited for a part",
       "The repairs that had to wait for a part",
       [](const Replica& it) { return it.result.stock_outs; }},
      {"gpus_undelivered", "1", amount, "run", "GPUs not yet delivered, mean over time",
       "The mean number of GPUs that have yet to arrive, and so cost nothing",
       [](const Replica& it) { return it.has_deliveries ? std::optional(it.result.missing_gpus) : std::nullopt; }},
      {"long_haul_bytes", "B", amount, "long_haul", "Sent between sites",
       "The bytes that leave the sites for completed rounds of sync",
       [](const Replica& it) { return it.result.long_haul.bytes.value; }},
      {"long_haul_use", "1", share, "long_haul", "Use of the busiest route",
       "The share of the busiest route's healthy rate that completed rounds take, over the whole run",
       [](const Replica& it) { return it.result.long_haul.use; }},
      {"mean_sync_time_s", "s", amount, "long_haul", "Time of a sync",
       "The mean time to sync the whole payload, with the long haul as it was",
       [](const Replica& it) { return it.result.long_haul.sync_time.count(); }},
      {"effective_steps_per_second", "1/s", amount, "ranking", "Effective steps a second",
       "The steps kept a second, less those that only make up for the quality table's extra tokens",
       [](const Replica& it) { return it.effective(it.steps_per_second()); }},
      {"effective_tokens_per_second", "1/s", amount, "ranking", "Effective tokens a second",
       "The tokens kept a second, less the quality table's extra tokens",
       [](const Replica& it) { return it.effective(it.tokens_per_second()); }},
      {"cost", "currency", amount, "cost", "Cost of the run",
       "The sum of the costs of GPUs, fabric, stock, repairs, storage and energy, for as long as the run took",
       [](const Replica& it) { return it.cost.total(); }},
      {"cost_gpus", "currency", amount, "cost", "GPUs",
       "Their rent, or the run's share of their price, from their delivery on",
       [](const Replica& it) { return it.cost.bought_gpus + it.cost.rented_gpus; }},
      {"cost_fabric", "currency", amount, "cost", "Fabric and long haul",
       "The run's share of their price",
       [](const Replica& it) { return it.cost.fabric; }},
      {"cost_stock", "currency", amount, "cost", "Stock",
       "The run's share of the price of the spare parts on the shelves",
       [](const Replica& it) { return it.cost.stock; }},
      {"cost_repairs", "currency", amount, "cost", "Crews and repairs",
       "The wages of the crews, or else the labour for each expected fault, and the optics that are replaced",
       [](const Replica& it) { return it.cost.repairs; }},
      {"cost_storage", "currency", amount, "cost", "Storage",
       "The rent of the storage that each site shares for its checkpoints",
       [](const Replica& it) { return it.cost.storage; }},
      {"cost_node_energy", "currency", amount, "cost", "Energy of the nodes",
       "The energy of the nodes that are bought, with its cooling",
       [](const Replica& it) { return it.cost.node_energy; }},
      {"cost_fabric_energy", "currency", amount, "cost", "Energy of the fabric",
       "The energy of the fabric and the long haul, with its cooling",
       [](const Replica& it) { return it.cost.fabric_energy; }},
      {"cost_of_capital", "currency", amount, "cost", "Of which, capital",
       "The part of the cost that pays for what was bought",
       [](const Replica& it) { return it.cost.of_capital(); }},
      {"gpu_hours", "h", amount, "cost", "GPU-hours held",
       "The hours of all GPUs, spares included, from their delivery on",
       [](const Replica& it) { return it.cost.gpu_hours; }},
      {"drawn_capital", "currency", amount, "cost", "Capital, as drawn",
       "The design's capital under this replica's uncertain inputs",
       [](const Replica& it) { return it.if_drawn(it.costs->capital()); }},
      {"drawn_power_w", "W", amount, "cost", "Power, as drawn",
       "The power of all sites under this replica's uncertain inputs",
       [](const Replica& it) { return it.if_drawn(it.costs->power().value); }},
      {"waiting_site_", "1", share, "site", "Waiting",
       "The share of this site's own GPU time in which it waits for other sites or workers",
       [](const Replica& it) { return it.result.waiting[it.site]; }},
  };
  // clang-format on
  return table;
}

/// These say what each part of the time budget is spent on, in the order of `spent_names`.
constexpr std::array budget_titles{"training that is kept",
                                   "steps slowed by faults",
                                   "stalls with no network path",
                                   "pauses to write checkpoints",
                                   "synchronisation between sites",
                                   "work rolled back after faults",
                                   "detecting faults",
                                   "restarting",
                                   "waiting for nodes to be repaired or delivered",
                                   "waiting for other sites or workers",
                                   "steps slowed by the power cap"};
static_assert(budget_titles.size() == spent_names.size());

/// Returns the size of the table for a name that it lacks, which a file from another build may hold.
std::size_t place_of_metric(std::string_view name) {
  const auto is_it = [&](const Metric& metric) {
    return metric.topic == "site" ? name.starts_with(metric.name) : name == metric.name;
  };
  return std::ranges::find_if(metric_table(), is_it) - metric_table().begin();
}

std::size_t place_in_budget(std::string_view name) {
  return std::ranges::find(spent_names, name) - spent_names.begin();
}

void describe(hdf5::File& results, const std::string& path, std::string_view title, MetricRange range,
              std::size_t place) {
  results.set_attribute(path, "long_name", std::string(title));
  results.set_attribute(path, "least", range.least);
  results.set_attribute(path, "most", range.most);
  results.set_attribute(path, "order", static_cast<std::int64_t>(place));
}

}  // namespace

std::vector<std::pair<Column, double>> measure_metrics(const ReplicaResult& result, const MetricContext& context) {
  const RunCost cost = context.costs->cost_of(result);
  std::vector<std::pair<Column, double>> values;
  for (const Metric& metric : metric_table()) {
    const auto add = [&](std::string name, std::uint32_t site) {
      if (const std::optional<double> value = metric.value(Replica{context, result, cost, site}))
        values.emplace_back(Column{std::move(name), std::string(metric.units)}, *value);
    };
    if (metric.topic != "site") {
      add(std::string(metric.name), 0);
    } else if (context.sites > 1) {
      for (std::uint32_t site = 0; site < context.sites; ++site) add(fmt::format("{}{}", metric.name, site), site);
    }
  }
  return values;
}

MetricRange range_of_metric(std::string_view name) {
  const std::size_t place = place_of_metric(name);
  return place < metric_table().size() ? metric_table()[place].range : amount;
}

void sort_metrics(PointHeader& header) {
  std::ranges::stable_sort(header.metrics, {}, [](const Column& column) { return place_of_metric(column.name); });
  std::ranges::stable_sort(header.time_budget, {}, [](const Column& column) { return place_in_budget(column.name); });
}

void describe_metrics(hdf5::File& results) {
  for (const std::string& name : results.members("replicas")) {
    const std::size_t place = place_of_metric(name);
    if (place == metric_table().size()) continue;
    const Metric& metric = metric_table()[place];
    const std::string path = "replicas/" + name;
    describe(results, path, metric.title, metric.range, place);
    results.set_attribute(path, "description", std::string(metric.meaning));
    results.set_attribute(path, "topic", std::string(metric.topic));
  }
  for (const std::string& name : results.members("time_budget")) {
    const std::size_t place = place_in_budget(name);
    if (place < spent_names.size()) describe(results, "time_budget/" + name, budget_titles[place], share, place);
  }
}

}  // namespace lightcone
