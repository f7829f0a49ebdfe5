#include <algorithm>
#include <cmath>

#include "results/results_file.hpp"

namespace lightcone {

std::string read_scenario(const std::filesystem::path& path) {
  return hdf5::File(path, hdf5::File::Mode::read).read<std::string>("scenario").at(0);
}

double read_fact(const std::filesystem::path& path, const std::string& name) {
  return hdf5::File(path, hdf5::File::Mode::read).read<double>("points/" + name).at(0);
}

ResultsExtent read_extent(const std::filesystem::path& path) {
  const hdf5::File file(path, hdf5::File::Mode::read);
  return {file.read<std::int64_t>("replicas/replica"), file.read<double>("series/time").size()};
}

std::vector<ReplicaRecord> read_replicas(const std::filesystem::path& path, const PointHeader& header) {
  const hdf5::File file(path, hdf5::File::Mode::read);
  std::vector<ReplicaRecord> records;
  for (const std::int64_t replica : file.read<std::int64_t>("replicas/replica")) records.push_back({replica});

  // Hands each record its cells of a dataset over [point, replica, ...]. One that an earlier version lacked is NaN.
  const auto deal = [&](const std::string& name, auto take, std::size_t width = 1) {
    const std::vector<double> cells =
        file.has(name) ? file.read<double>(name) : std::vector(records.size() * width, std::nan(""));
    const std::size_t each = cells.size() / records.size();
    for (std::size_t row = 0; row < records.size(); ++row)
      take(records[row], std::span(cells).subspan(row * each, each));
  };
  for (const Column& column : header.metrics) {
    deal("replicas/" + column.name, [](auto& record, auto cells) { record.metrics.push_back(cells[0]); });
  }
  for (const Column& column : header.time_budget) {
    deal("time_budget/" + column.name, [](auto& record, auto cells) { record.time_budget.push_back(cells[0]); });
  }
  deal("failures/count", [](auto& record, auto cells) { record.failures.assign(cells.begin(), cells.end()); });
  deal(
      "failures/lost_gpu_hours",
      [](auto& record, auto cells) { record.lost_gpu_hours.assign(cells.begin(), cells.end()); }, header.causes.size());
  for (const Column& column : header.series) {
    deal("series/" + column.name,
         [](auto& record, auto cells) { record.series.emplace_back(cells.begin(), cells.end()); });
  }

  const auto record_of = [&](std::int64_t replica) -> ReplicaRecord& {
    return records.at(std::ranges::lower_bound(records, replica, {}, &ReplicaRecord::replica) - records.begin());
  };
  const auto times = file.read<double>("events/time");
  const auto kinds = file.read<std::string>("events/kind");
  const auto causes = file.read<std::string>("events/cause");
  const auto targets = file.read<std::string>("events/target");
  for (std::size_t row = 0; const std::int64_t replica : file.read<std::int64_t>("events/replica")) {
    record_of(replica).events.push_back({times[row], kinds[row], causes[row], targets[row]});
    ++row;
  }
  const auto estimates = file.read<double>("audits/estimate_s");
  const auto simulated = file.read<double>("audits/simulated_s");
  for (std::size_t row = 0; const std::int64_t replica : file.read<std::int64_t>("audits/replica")) {
    record_of(replica).audits.push_back({estimates[row], simulated[row]});
    ++row;
  }
  return records;
}

}  // namespace lightcone
