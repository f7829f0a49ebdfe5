#include "results/step_file.hpp"

#include <functional>
#include <numeric>

namespace lightcone {
namespace {

double cell_of(Seconds time) { return time.count(); }
double cell_of(double number) { return number; }
std::int64_t cell_of(std::uint32_t count) { return count; }
std::string cell_of(std::string_view text) { return std::string(text); }

template <class Rows, class Member = std::identity>
auto column_of(const Rows& rows, Member member = {}) {
  std::vector<decltype(cell_of(std::invoke(member, rows.front())))> cells;
  cells.reserve(rows.size());
  for (const auto& row : rows) cells.push_back(cell_of(std::invoke(member, row)));
  return cells;
}

/// A group whose datasets have a row for each of its labels.
class Table {
 public:
  template <hdf5::Cell T>
  Table(hdf5::File& file, const std::string& group, std::string scale, const std::vector<T>& labels)
      : file_(file), prefix_(group + "/"), scale_(std::move(scale)) {
    file.add_group(group);
    file.add_scale(prefix_ + scale_, labels);
  }

  template <hdf5::Cell T>
  void add(const std::string& name, const std::vector<T>& cells, std::string_view units = "1") const {
    file_.add_dataset<T>(prefix_ + name, {scale_}, units);
    file_.write(prefix_ + name, cells);
  }

  void add_use(const std::vector<double>& times, const std::vector<std::vector<double>>& series) const {
    file_.add_scale(prefix_ + "time", times, "s");
    file_.add_dataset<double>(prefix_ + "use", {scale_, "time"});
    for (std::size_t row = 0; row < series.size(); ++row) file_.write(prefix_ + "use", series[row], {row, 0});
  }

 private:
  hdf5::File& file_;
  std::string prefix_;
  std::string scale_;
};

void add_times(hdf5::File& file, const StepReport& report) {
  const Table breakdown(file, "breakdown", "part", column_of(step_account_names));
  breakdown.add("time", column_of(report.breakdown), "s");

  const Table traffic(file, "communication", "kind", column_of(traffic_kinds, &TrafficKind::name));
  traffic.add("exposed", column_of(report.communication, &Communication::exposed), "s");
  traffic.add("hidden", column_of(report.communication, &Communication::hidden), "s");
  traffic.add("waiting_for_peers", column_of(report.communication, &Communication::for_peers), "s");
}

void add_links(hdf5::File& file, const StepReport& report, const StepHistory& history) {
  std::vector<double> times(report.tiers.front().series.size());
  for (std::uint32_t bin = 0; bin < times.size(); ++bin) times[bin] = bin * report.bin.count();

  const Table tiers(file, "tiers", "tier", column_of(report.tiers, &TierReport::name));
  tiers.add("links", column_of(report.tiers, &TierReport::links));
  tiers.add("mean_use", column_of(report.tiers, &TierReport::mean_use));
  tiers.add("peak_use", column_of(report.tiers, &TierReport::peak_use));
  std::vector<std::vector<double>> series;
  series.reserve(report.tiers.size());
  for (const TierReport& tier : report.tiers) series.push_back(tier.series);
  tiers.add_use(times, series);

  const std::vector<LinkReport> busiest = report.busiest_links();
  std::vector<std::int64_t> rows(busiest.size());
  std::iota(rows.begin(), rows.end(), 0);
  const Table links(file, "links", "link", rows);
  links.add("name", column_of(busiest, &LinkReport::name));
  links.add("direction", column_of(busiest, &LinkReport::direction));
  links.add("tier", column_of(busiest, &LinkReport::tier));
  links.add("mean_use", column_of(busiest, &LinkReport::use));
  links.add_use(times, history.link_series);
}

}  // namespace

void write_step(const std::filesystem::path& path, const StepHeader& header, const StepReport& report,
                const StepHistory& history) {
  AtomicFile atomic(path);
  hdf5::File file(atomic.draft(), hdf5::File::Mode::create);
  file.set_attribute("/", "format", "lightcone-step");
  file.set_attribute("/", "format_version", 1);
  file.set_attribute("/", "name", header.name);
  file.set_attribute("/", "step_time_s", report.time.count());
  file.set_attribute("/", "limit", report.limit.sentence);
  file.add_text("scenario", header.scenario);
  add_times(file, report);
  add_links(file, report, history);
  file.add_group("provenance");
  for (const auto& [name, value] : header.provenance) file.set_attribute("provenance", name, value);
  file.close();
  atomic.publish();
}

}  // namespace lightcone
