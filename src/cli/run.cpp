#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "lightcone/error.hpp"
#include "study/study.hpp"

namespace lightcone {
namespace {

Json to_json(const Summary& summary) {
  const PointHeader& header = summary.header;
  Json point{{"settings", Json::object()}, {"replicas", summary.replicas}};
  for (const auto& [column, value] : header.facts) point[column.name] = value;
  for (const Column& column : header.metrics) {
    const Statistics& metric = *summary.metric(column.name);
    point["metrics"][column.name] = {{"mean", metric.mean}, {"low", metric.low}, {"high", metric.high},
                                     {"p05", metric.p05},   {"p50", metric.p50}, {"p95", metric.p95}};
  }
  for (std::size_t account = 0; account < header.time_budget.size(); ++account) {
    point["time_budget"][header.time_budget[account].name] = summary.time_budget[account];
  }
  point["failures"] = Json::object();
  point["lost_gpu_hours"] = Json::object();
  for (std::size_t cause = 0; cause < header.causes.size(); ++cause) {
    point["failures"][header.causes[cause]] = summary.failures[cause];
    point["lost_gpu_hours"][header.causes[cause]] = summary.lost_gpu_hours[cause];
  }
  point["audits"] = Json::array();
  for (const AuditRecord& audit : summary.audits) {
    point["audits"].push_back({{"estimate_s", audit.estimate_s}, {"simulated_s", audit.simulated_s}});
  }
  return {{"name", header.name}, {"points", Json::array({point})}};
}

std::string as_percent(double share) { return fmt::format("{:.2f}%", 100 * share); }
std::string as_time(double seconds) { return to_text(Seconds{seconds}); }
std::string as_number(double number) {
  if (number < 1000) return fmt::format("{:.4g}", number);
  return with_commas(std::llround(number));
}

/// The shares of time that are not productive, largest first.
std::string losses(const Summary& summary) {
  std::vector<std::pair<double, std::string>> shares;
  for (std::size_t account = 1; account < summary.time_budget.size(); ++account) {
    const double share = summary.time_budget[account];
    if (share < 5e-5) continue;
    shares.emplace_back(-share, fmt::format("{} {}", summary.header.time_budget[account].name, as_percent(share)));
  }
  std::ranges::sort(shares);
  std::string text;
  for (const auto& [order, item] : shares) text += (text.empty() ? "" : ", ") + item;
  return text.empty() ? "none" : text;
}

/// The few causes that cost the most.
std::string costliest(const Summary& summary) {
  constexpr std::size_t shown = 4;
  std::multimap<double, std::string, std::greater<>> causes;
  for (std::size_t cause = 0; cause < summary.lost_gpu_hours.size(); ++cause) {
    if (summary.lost_gpu_hours[cause] > 0) causes.emplace(summary.lost_gpu_hours[cause], summary.header.causes[cause]);
  }
  std::vector<std::string> items;
  for (const auto& [hours, name] : causes) {
    if (items.size() < shown) items.push_back(fmt::format("{} {}", name, as_number(hours)));
  }
  return items.empty() ? "none" : fmt::format("{}{}", fmt::join(items, ", "), causes.size() > shown ? ", ..." : "");
}

void warn_of_missed_audits(const Summary& summary) {
  const double healthy = summary.fact("healthy_step_time_s");
  for (const auto& [estimate, simulated] : summary.audits) {
    if (std::abs(estimate - simulated) <= std::max(0.3 * std::abs(simulated - healthy), 0.003 * healthy)) continue;
    fmt::print(stderr,
               "lightcone: warning: an audited state was estimated to slow the step by {}, but slows it by {}; "
               "raise campaign.rehearsals, or use campaign.step_model = \"exact\"\n",
               as_percent((estimate / healthy) - 1), as_percent((simulated / healthy) - 1));
  }
}

std::string to_text(const Summary& summary, const std::filesystem::path& folder) {
  std::string text =
      fmt::format("{}: {} GPUs, healthy step {}, {} {}\n", summary.header.name, as_number(summary.fact("gpus")),
                  as_time(summary.fact("healthy_step_time_s")), with_commas(summary.replicas),
                  summary.replicas == 1 ? "replica" : "replicas (mean and its 95% interval)");
  const auto add = [&](const char* label, const char* name, std::string (*show)(double)) {
    const Statistics* const metric = summary.metric(name);
    if (metric == nullptr || std::isnan(metric->mean)) return;
    const bool varies = metric->low < metric->high;
    text += fmt::format("  {:<16}{}{}\n", label, show(metric->mean),
                        varies ? fmt::format("  ({} to {})", show(metric->low), show(metric->high)) : "");
  };
  add("goodput", "goodput", as_percent);
  add("duration", "duration_s", as_time);
  add("steps kept", "steps", as_number);
  add("tokens a second", "tokens_per_second", as_number);
  add("interruptions", "interruptions", as_number);
  add("nodes down", "nodes_down", as_number);
  add("network uptime", "network_uptime", as_percent);
  if (summary.metric("stock_outs")->mean > 0) add("stock-outs", "stock_outs", as_number);
  text += fmt::format("  {:<16}{}\n", "losses", losses(summary));
  text += fmt::format("  {:<16}{}\n", "GPU-hours lost", costliest(summary));
  if (const double finished = summary.metric("finished")->mean; finished < 1) {
    text += fmt::format("{} of the replicas met the time limit before their target.\n", as_percent(1 - finished));
  }
  return text + fmt::format("Results are in {}\n", (folder / "results.h5").string());
}

}  // namespace

void execute(const RunCommand& command, const Invocation& invocation) {
  const Team& world = invocation.team();
  if (world.size() % command.ranks_per_replica != 0) {
    throw InputError(fmt::format("--ranks-per-replica {}: must divide the number of ranks, which is {}",
                                 command.ranks_per_replica, world.size()));
  }
  ScenarioSource source = command.scenario;
  if (command.replicas) source.overrides.push_back(fmt::format("study.replicas={}", *command.replicas));
  const Design design(source.load());
  const auto provenance = [&] { return provenance_of(invocation); };
  const std::optional<StudyResult> result =
      run_study(world, design, StudyFolder(command.output), static_cast<int>(command.ranks_per_replica), provenance);
  if (!result) return;
  warn_of_missed_audits(result->summary);
  if (invocation.wants_json()) {
    print_json(invocation, to_json(result->summary), result->healthy_step_counts);
  } else {
    invocation.print(to_text(result->summary, command.output));
  }
}

}  // namespace lightcone
