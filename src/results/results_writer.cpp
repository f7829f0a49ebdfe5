#include <algorithm>
#include <numeric>

#include "results/results_file.hpp"

namespace lightcone {
namespace {

using Whole = std::int64_t;

std::vector<Whole> counting(std::size_t count) {
  std::vector<Whole> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// A group with one row for each item of each replica, in the order of replicas.
template <class Item>
class RowGroup {
 public:
  RowGroup(hdf5::File& file, std::string group, std::string scale, const std::map<Whole, std::vector<Item>>& items)
      : file_(file), group_(std::move(group)), scale_(std::move(scale)), items_(items) {
    std::vector<Whole> replicas;
    for (const auto& [replica, list] : items) replicas.insert(replicas.end(), list.size(), replica);
    file.add_group(group_);
    file.add_scale(group_ + "/" + scale_, counting(replicas.size()));
    add("point", std::vector<Whole>(replicas.size()), "1");
    add("replica", replicas, "1");
  }

  template <class T>
  void add_column(const std::string& name, T Item::* member, std::string_view units = "") const {
    std::vector<T> values;
    for (const auto& [replica, list] : items_) {
      for (const Item& item : list) values.push_back(item.*member);
    }
    add(name, values, units);
  }

 private:
  template <class T>
  void add(const std::string& name, const std::vector<T>& values, std::string_view units) const {
    file_.add_dataset<T>(group_ + "/" + name, {scale_}, units);
    file_.write(group_ + "/" + name, values);
  }

  hdf5::File& file_;
  std::string group_;
  std::string scale_;
  const std::map<Whole, std::vector<Item>>& items_;
};

}  // namespace

ResultsWriter::ResultsWriter(const std::filesystem::path& path, const PointHeader& header, ResultsExtent extent)
    : header_(header), extent_(std::move(extent)), atomic_(path), file_(atomic_.draft(), hdf5::File::Mode::create) {
  file_.set_attribute("/", "format", "lightcone-results");
  file_.set_attribute("/", "format_version", 1);
  file_.set_attribute("/", "name", header.name);
  file_.add_text("scenario", header.scenario);

  file_.add_group("points");
  file_.add_scale("points/point", counting(1));
  for (const auto& [column, value] : header.facts) {
    file_.add_dataset<double>("points/" + column.name, {"point"}, column.units);
    file_.write("points/" + column.name, std::vector{value});
  }

  for (const char* group : {"replicas", "time_budget", "failures", "series"}) add_replica_group(group);
  for (const auto& [name, units] : header.metrics)
    file_.add_dataset<double>("replicas/" + name, {"point", "replica"}, units);
  for (const auto& [name, units] : header.time_budget) {
    file_.add_dataset<double>("time_budget/" + name, {"point", "replica"}, units);
  }
  file_.add_scale("failures/cause", header.causes);
  file_.add_dataset<double>("failures/count", {"point", "replica", "cause"});
  file_.add_dataset<double>("failures/lost_gpu_hours", {"point", "replica", "cause"}, "h");

  std::vector<double> bin_starts;
  for (const Whole bin : counting(extent_.bins))
    bin_starts.push_back(static_cast<double>(bin) * header.series_interval_s);
  file_.add_scale("series/time", bin_starts, "s");
  for (const auto& [name, units] : header.series) {
    file_.add_dataset<double>("series/" + name, {"point", "replica", "time"}, units);
  }
}

void ResultsWriter::write(const ReplicaRecord& record) {
  const std::size_t row = std::ranges::lower_bound(extent_.replicas, record.replica) - extent_.replicas.begin();
  for (std::size_t column = 0; column < header_.metrics.size(); ++column) {
    file_.write("replicas/" + header_.metrics[column].name, std::vector{record.metrics[column]}, {0, row});
  }
  for (std::size_t column = 0; column < header_.time_budget.size(); ++column) {
    file_.write("time_budget/" + header_.time_budget[column].name, std::vector{record.time_budget[column]}, {0, row});
  }
  file_.write("failures/count", record.failures, {0, row, 0});
  file_.write("failures/lost_gpu_hours", record.lost_gpu_hours, {0, row, 0});
  for (std::size_t column = 0; column < header_.series.size(); ++column) {
    file_.write("series/" + header_.series[column].name, record.series[column], {0, row, 0});
  }
  if (!record.events.empty()) events_[record.replica] = record.events;
  if (!record.audits.empty()) audits_[record.replica] = record.audits;
}

void ResultsWriter::publish(const Provenance& provenance) {
  const RowGroup events(file_, "events", "event", events_);
  events.add_column("time", &EventRecord::time_s, "s");
  events.add_column("kind", &EventRecord::kind);
  events.add_column("cause", &EventRecord::cause);
  events.add_column("target", &EventRecord::target);
  const RowGroup audits(file_, "audits", "audit", audits_);
  audits.add_column("estimate_s", &AuditRecord::estimate_s, "s");
  audits.add_column("simulated_s", &AuditRecord::simulated_s, "s");
  file_.add_group("provenance");
  for (const auto& [name, value] : provenance) file_.set_attribute("provenance", name, value);
  file_.close();
  atomic_.publish();
}

void ResultsWriter::add_replica_group(const std::string& group) {
  file_.add_group(group);
  file_.add_scale(group + "/point", counting(1));
  file_.add_scale(group + "/replica", extent_.replicas);
}

}  // namespace lightcone
