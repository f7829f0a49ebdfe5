// Implements `lightcone replay`, which runs one replica of a stored study again and prints its events.

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/summary_output.hpp"
#include "results/csv.hpp"
#include "study/simulator.hpp"
#include "study/stored_study.hpp"

namespace lightcone {
namespace {

Json to_json(const ReplicaRecord& record, const PointHeader& header, const Plan& plan, std::uint32_t point) {
  Json json{{"name", plan.header().name},
            {"point", point},
            {"replica", record.replica},
            {"settings", settings_of(plan.points()[point].name, plan.header())},
            {"routing", record.replica % plan.spec().routings},
            {"healthy_step_time_s", record.healthy_step_s}};
  const auto add = [&](const char* name, const std::vector<Column>& columns, const std::vector<double>& values) {
    json[name] = Json::object();
    for (std::size_t column = 0; column < columns.size(); ++column) json[name][columns[column].name] = values[column];
  };
  add("inputs", plan.header().inputs, record.inputs);
  add("metrics", header.metrics, record.metrics);
  add("time_budget", header.time_budget, record.time_budget);
  json["events"] = Json::array();
  for (const auto& [time, kind, cause, target] : record.events) {
    json["events"].push_back({{"time_s", time}, {"kind", kind}, {"cause", cause}, {"target", target}});
  }
  return json;
}

std::string to_csv(const std::vector<EventRecord>& events) {
  std::string text = "time_s,kind,cause,target\n";
  for (const auto& [time, kind, cause, target] : events) {
    text += fmt::format("{},{},{},{}\n", time, kind, csv_text(cause), csv_text(target));
  }
  return text;
}

}  // namespace

void execute(const ReplayCommand& command, const Invocation& invocation) {
  const Plan plan = plan_to_replay(command.folder, invocation.team());
  const std::uint32_t point = command.point;
  if (point >= plan.points().size()) {
    throw InputError(fmt::format("--point {}: the study's points are 0 to {}", point, plan.points().size() - 1));
  }
  if (command.replica >= plan.spec().replicas) {
    throw InputError(
        fmt::format("--replica {}: the study's replicas are 0 to {}", command.replica, plan.spec().replicas - 1));
  }
  StudyFolder folder(command.folder, plan);
  folder.look();
  if (const std::string& reason = folder.holding(point).reason; !reason.empty()) {
    throw InputError(fmt::format("--point {}: is infeasible: {}", point, reason));
  }

  Simulator simulator(invocation.team(), plan, true);
  simulator.open_point(point);
  simulator.route_for(point, command.replica);
  const std::optional<ReplicaRecord> record = simulator.run(invocation.team(), point, command.replica);
  if (!record) return;
  if (invocation.wants_json()) {
    print_json(invocation, to_json(*record, simulator.header(point), plan, point), simulator.healthy_counts());
  } else {
    invocation.print(to_csv(record->events));
  }
}

}  // namespace lightcone
