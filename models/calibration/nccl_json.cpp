// Reads the JSON that nccl-tests writes with its option -J.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "calibration/nccl_log.hpp"
#include "fabric/cluster.hpp"
#include "lightcone/error.hpp"

namespace lightcone {
namespace {

using Json = nlohmann::json;

/// The file lists only the first GPU of each process.
std::map<std::uint64_t, std::string> hosts_of(const Json& config, const std::string& file) {
  std::map<std::uint64_t, std::string> hosts;
  if (!config.contains("devices")) return hosts;
  const double each = config.value("nthreads", 1.0) * config.value("ngpus", 1.0);
  if (!(each >= 1 && each <= 256)) throw InputError(file + ": nthreads × ngpus must be 1 to 256");
  for (const Json& device : config.at("devices")) {
    if (device.value("group", 0.0) > 0)
      throw InputError(file + ": the test is split into groups, and only one group of all ranks can be fitted");
    const auto first = device.at("rank").get<double>();
    if (first < 0 || first > most_gpus) throw InputError(fmt::format("{}: a rank must be 0 to {}", file, most_gpus));
    for (std::uint64_t gpu = 0; gpu < static_cast<std::uint64_t>(each); ++gpu)
      hosts[static_cast<std::uint64_t>(first) + gpu] = device.at("hostname").get<std::string>();
  }
  return hosts;
}

void add_row(const Json& result, const std::string& place, NcclRun& run) {
  const bool has_both = result.contains("out_of_place") && !result.at("out_of_place").is_null();
  const Json& timing = result.at(has_both ? "out_of_place" : "in_place");
  if (timing.contains("cpu_time"))
    throw InputError(place, "has cpu_time, which is not the collective's; run without -C 1");
  const NcclRun::Row row{{result.at("size").get<double>()},
                         Seconds{timing.at("time").get<double>() * 1e-6},
                         timing.at("alg_bw").get<double>(),
                         timing.at("bus_bw").get<double>()};
  if (row.size.value == 0) return;
  if (row.size.value < 0 || !row.is_consistent()) throw InputError(place, "alg_bw is not size over time");
  run.rows.push_back(row);
}

void read_options(const Json& whole, NcclRun& run) {
  if (whole.contains("config") && whole.at("config").value("aggregated_iterations", 1.0) > 1)
    throw InputError(run.file,
                     "with aggregated_iterations above 1, a time is not that of one collective; run without -m");
  if (!whole.contains("env")) return;
  constexpr std::string_view variable = "NCCL_ALGO=";
  for (const Json& entry : whole.at("env")) {
    const std::string setting = entry.is_string() ? entry.get<std::string>() : "";
    if (setting.starts_with(variable)) run.forced_algorithm = lower_case(setting.substr(variable.size()));
  }
}

}  // namespace

NcclRun read_nccl_json(const Source& source) {
  NcclRun run{source.name, 1};
  std::string place = source.name;
  try {
    const Json whole = Json::parse(source.plain_text());
    if (whole.contains("args")) run.name_test(whole.at("args").at(0).get<std::string>());
    if (!run.left_out.empty()) return run;
    read_options(whole, run);
    if (whole.contains("config")) run.count_ranks(hosts_of(whole.at("config"), source.name));
    for (std::size_t number = 0; const Json& result : whole.at("results")) {
      place = fmt::format("{}: result {}", source.name, ++number);
      add_row(result, place, run);
    }
  } catch (const Json::exception& error) {
    // The file holds the job's environment, so none of its text is shown.
    const std::string_view message =
        std::string_view(error.what()).substr(0, std::string_view(error.what()).find("; last read"));
    throw InputError(place, fmt::format("not the JSON of nccl-tests: {}", message.substr(message.find("] ") + 2)));
  }
  if (run.rows.empty()) throw InputError(source.name + ": this test of nccl-tests has no results");
  return run;
}

}  // namespace lightcone
