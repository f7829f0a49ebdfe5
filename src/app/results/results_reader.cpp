// Reads a part of a study back into records.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "results/columns.hpp"
#include "results/rare_event_table.hpp"
#include "results/results_file.hpp"

namespace lightcone {
namespace {

/// Hands each record its cells of a dataset over [point, replica, ...], or none if there is no such dataset.
template <class Take>
void deal(const hdf5::File& file, const std::string& name, std::vector<ReplicaRecord>& records, const Take& take) {
  const std::vector<double> cells = file.has(name) ? file.read<double>(name) : std::vector<double>();
  const std::size_t each = cells.size() / records.size();
  for (std::size_t row = 0; row < records.size(); ++row) take(records[row], std::span(cells).subspan(row * each, each));
}

double cell_at(std::span<const double> cells, std::size_t index) {
  return index < cells.size() ? cells[index] : std::nan("");
}

/// Removes the NaNs with which a part pads each replica's series to the length of its longest.
void trim_series(ReplicaRecord& record) {
  std::size_t bins = 0;
  for (std::vector<double>& series : record.series) {
    while (!series.empty() && std::isnan(series.back())) series.pop_back();
    bins = std::max(bins, series.size());
  }
  for (std::vector<double>& series : record.series) series.resize(bins, std::nan(""));
}

}  // namespace

std::string PartReader::study_scenario() const { return file_.read<std::string>("scenario").at(0); }

double PartReader::fact(const std::string& name) const { return file_.read<double>("points/" + name).at(0); }

std::string PartReader::name() const { return file_.attribute<std::string>("/", "name").value_or(""); }

std::int64_t PartReader::models_version() const {
  return file_.attribute<std::int64_t>("/", "models_version").value_or(first_models_version);
}

std::vector<StoredPoint> PartReader::points() const {
  const auto numbers = file_.read<std::int64_t>("designs/point");
  const auto scenarios = file_.read<std::string>("designs/scenario");
  const auto reasons = file_.read<std::string>("designs/reason");
  const auto counts = file_.read<std::int64_t>("designs/replicas");
  std::vector<StoredPoint> rows;
  rows.reserve(numbers.size());
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    rows.push_back({static_cast<std::uint32_t>(numbers[row]), scenarios.at(row), reasons.at(row),
                    static_cast<std::uint32_t>(counts.at(row))});
  }
  return rows;
}

std::string PartReader::folder() const { return file_.attribute<std::string>("provenance", "folder").value_or(""); }

bool PartReader::is_random() const { return file_.attribute<std::int64_t>("provenance", "is_random") == 1; }

bool PartReader::is_brief() const { return file_.attribute<std::int64_t>("provenance", "is_brief") == 1; }

std::int64_t PartReader::shards() const { return file_.attribute<std::int64_t>("provenance", "shards").value_or(1); }

std::string PartReader::command() const { return file_.attribute<std::string>("provenance", "command").value_or(""); }

std::vector<std::int64_t> PartReader::replicas() const { return file_.read<std::int64_t>("replicas/replica"); }

std::vector<double> PartReader::metric(const std::string& name) const { return file_.read<double>("replicas/" + name); }

PointHeader PartReader::header() const {
  PointHeader header{.metrics = columns_of("replicas"),
                     .time_budget = columns_of("time_budget"),
                     .causes = file_.read<std::string>("failures/cause"),
                     .series = columns_of("series"),
                     .series_interval_s = series_interval_s()};
  for (const Column& column : columns_of("points")) header.facts.emplace_back(column, fact(column.name));
  header.rare_events = read_rare_events(file_);
  if (file_.has("designs/bill")) header.bill = file_.read<std::string>("designs/bill").at(0);
  if (file_.has("designs/step")) header.step = file_.read<std::string>("designs/step").at(0);
  return header;
}

std::vector<ReplicaRecord> PartReader::records(const PointHeader& columns) const {
  std::vector<ReplicaRecord> records;
  const bool are_brief = is_brief();
  for (const std::int64_t replica : replicas()) records.push_back({.replica = replica, .is_brief = are_brief});
  if (records.empty()) return records;
  for (const Column& column : columns.metrics) {
    deal(file_, "replicas/" + column.name, records,
         [](auto& record, auto cells) { record.metrics.push_back(cell_at(cells, 0)); });
  }
  for (const Column& column : columns.time_budget) {
    deal(file_, "time_budget/" + column.name, records,
         [](auto& record, auto cells) { record.time_budget.push_back(cell_at(cells, 0)); });
  }
  for (const Column& column : columns.series) {
    deal(file_, "series/" + column.name, records,
         [](auto& record, auto cells) { record.series.emplace_back(cells.begin(), cells.end()); });
  }
  deal(file_, "inputs/value", records,
       [](auto& record, auto cells) { record.inputs.assign(cells.begin(), cells.end()); });
  deal(file_, "inputs/healthy_step_time_s", records,
       [](auto& record, auto cells) { record.healthy_step_s = cell_at(cells, 0); });
  read_causes(columns, records);
  read_rows(records);
  const double interval = series_interval_s();
  for (ReplicaRecord& record : records) {
    trim_series(record);
    rebin(record, columns, interval, columns.series_interval_s);
  }
  return records;
}

std::vector<Column> PartReader::columns_of(const std::string& group) const {
  std::vector<Column> columns;
  for (const std::string& name : file_.members(group)) {
    if (name == "point" || name == "replica" || name == "time") continue;
    columns.push_back({name, file_.attribute<std::string>(fmt::format("{}/{}", group, name), "units").value_or("1")});
  }
  return columns;
}

double PartReader::series_interval_s() const { return file_.attribute<double>("series", "interval_s").value(); }

void PartReader::read_causes(const PointHeader& columns, std::vector<ReplicaRecord>& records) const {
  std::map<std::string, std::size_t> stored;
  for (const std::string& cause : file_.read<std::string>("failures/cause")) stored.emplace(cause, stored.size());
  std::vector<std::size_t> places;
  places.reserve(columns.causes.size());
  for (const std::string& cause : columns.causes)
    places.push_back(stored.contains(cause) ? stored[cause] : stored.size());
  const auto into = [&](std::vector<double> ReplicaRecord::* member) {
    return [&places, member](ReplicaRecord& record, std::span<const double> cells) {
      for (const std::size_t place : places) (record.*member).push_back(cell_at(cells, place));
    };
  };
  deal(file_, "failures/count", records, into(&ReplicaRecord::failures));
  deal(file_, "failures/lost_gpu_hours", records, into(&ReplicaRecord::lost_gpu_hours));
}

void PartReader::read_rows(std::vector<ReplicaRecord>& records) const {
  const auto record_of = [&](std::int64_t replica) -> ReplicaRecord& {
    return records.at(std::ranges::lower_bound(records, replica, {}, &ReplicaRecord::replica) - records.begin());
  };
  const auto times = file_.read<double>("events/time");
  const auto kinds = file_.read<std::string>("events/kind");
  const auto causes = file_.read<std::string>("events/cause");
  const auto targets = file_.read<std::string>("events/target");
  for (std::size_t row = 0; const std::int64_t replica : file_.read<std::int64_t>("events/replica")) {
    record_of(replica).events.push_back({times.at(row), kinds.at(row), causes.at(row), targets.at(row)});
    ++row;
  }
  const auto estimates = file_.read<double>("audits/estimate_s");
  const auto simulated = file_.read<double>("audits/simulated_s");
  for (std::size_t row = 0; const std::int64_t replica : file_.read<std::int64_t>("audits/replica")) {
    ReplicaRecord& record = record_of(replica);
    record.audits.push_back({estimates.at(row), simulated.at(row), record.healthy_step_s});
    ++row;
  }
}

}  // namespace lightcone
