#include "reliability/fault_trace.hpp"

#include <fmt/format.h>

#include <deque>
#include <map>
#include <nlohmann/json.hpp>

#include "lightcone/error.hpp"
#include "lightcone/table.hpp"
#include "lightcone/text_file.hpp"

namespace lightcone {
namespace {

constexpr Seconds for_ever{std::numeric_limits<double>::infinity()};
constexpr std::string_view unnamed_cause = "trace";

/// Faults, some of whose nodes have no place in the cluster yet.
class Trace {
 public:
  std::size_t add(Estate::Found target, Seconds start, const std::string& cause) {
    faults_.push_back({{target.part}, start, for_ever, cause.empty() ? std::string(unnamed_cause) : cause});
    faults_.back().recorded = true;
    faults_.back().group = target.group;
    return faults_.size() - 1;
  }

  std::size_t add(const std::string& host, Seconds start, const std::string& cause) {
    on_hosts_.push_back(faults_.size());
    return add({0, {PartKind::node, hosts_.try_emplace(host, size32(hosts_)).first->second}}, start, cause);
  }

  /// False if it would end before it starts.
  bool end(std::size_t fault, Seconds time) {
    faults_[fault].duration = time - faults_[fault].at;
    return time >= faults_[fault].at;
  }

  std::vector<ScriptedFault> place(const Value& file, const Estate& estate) && {
    const std::uint64_t nodes = estate.nodes();
    if (hosts_.size() > nodes)
      file.refuse(fmt::format("has faults of {} nodes, but the cluster has only {}", hosts_.size(), nodes));
    for (const std::size_t fault : on_hosts_) {
      Part& node = faults_[fault].impairment.part;
      const Estate::Found found = estate.find(fmt::format("node/{}", node.index * nodes / hosts_.size()), {});
      node = found.part;
      faults_[fault].group = found.group;
    }
    return std::move(faults_);
  }

 private:
  std::vector<ScriptedFault> faults_;
  std::map<std::string, std::uint32_t> hosts_;
  std::vector<std::size_t> on_hosts_;
};

/// An end belongs to the earliest open fault of its node and type.
Trace read_events(const std::string& text, const std::string& file) {
  using Json = nlohmann::json;
  Trace trace;
  std::map<std::pair<std::string, std::string>, std::deque<std::size_t>> open;
  std::string place = file;
  const auto refuse = [&](std::string_view cause) { throw InputError(fmt::format("{}: {}", place, cause)); };
  try {
    const Json events = Json::parse(text);
    if (!events.is_array()) refuse("expected a list of events");
    std::multimap<std::pair<double, bool>, std::size_t> order;  // by time, starts first
    for (std::size_t number = 0; number < events.size(); ++number) {
      place = fmt::format("{}: event {}", file, number + 1);
      const auto days = events[number].at("event_time").get<double>();
      const auto type = events[number].at("event_type").get<std::string>();
      if (days < 0) refuse("event_time must not be negative");
      if (type != "fault_start" && type != "fault_end") refuse("event_type must be fault_start or fault_end");
      order.emplace(std::pair(days, type == "fault_end"), number);
    }
    for (const auto& [moment, number] : order) {
      place = fmt::format("{}: event {}", file, number + 1);
      const Json& node = events[number].at("node_id");
      const Json type = events[number].value("fault_type", Json(""));
      const Seconds time = moment.first * Seconds(std::chrono::days(1));
      std::deque<std::size_t>& alike = open[{node.dump(), type.dump()}];
      if (!moment.second) {
        alike.push_back(
            trace.add(node.dump(), time, type.is_object() ? type.value("Class", "") : type.get<std::string>()));
        continue;
      }
      if (alike.empty()) refuse("ends a fault that has not started on this node, with this fault_type");
      trace.end(alike.front(), time);
      alike.pop_front();
    }
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    refuse(message.substr(message.find("] ") + 2));
  }
  return trace;
}

Trace read_rows(const std::filesystem::path& file, const Estate& estate) {
  enum Column : std::uint8_t { start, end, part, cause };
  const Table table(file, {Table::time_column("start"), Table::time_column("end"), "part", "cause"});
  // Dates count from the earliest.
  std::optional<Seconds> origin;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const Table::Time time = table.time(row, start);
    if (time.is_date) origin = std::min(time.since_zero, origin.value_or(time.since_zero));
  }
  const auto time_of = [&](std::size_t row, Column column) {
    const Table::Time time = table.time(row, column);
    if (time.is_date != origin.has_value()) table.refuse(row, column, "use dates throughout, or times throughout");
    return time.since_zero - origin.value_or(Seconds{});
  };

  Trace trace;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string& name = table.text(row, part);
    if (name.empty()) table.refuse(row, part, "expected a part such as node/3, or a host's name");
    const bool is_number = name.find_first_not_of("0123456789") == std::string::npos;
    const auto known = [&] {
      return estate.find(is_number ? "node/" + name : name,
                         [&](std::string_view why) { table.refuse(row, part, why); });
    };
    const std::size_t fault = is_number || name.find('/') != std::string::npos
                                  ? trace.add(known(), time_of(row, start), table.text(row, cause))
                                  : trace.add(name, time_of(row, start), table.text(row, cause));
    if (!table.text(row, end).empty() && !trace.end(fault, time_of(row, end)))
      table.refuse(row, end, "is before its start");
  }
  return trace;
}

}  // namespace

std::vector<ScriptedFault> read_fault_trace(const Settings& failures, const Estate& estate) {
  const std::optional<Value> name = failures.find("trace");
  if (!name) return {};
  const std::filesystem::path file = watched_file(failures, "trace");
  const bool is_json = file.extension() == ".json" || file.extension() == ".JSON";
  return (is_json ? read_events(read_text_file(file), file.string()) : read_rows(file, estate)).place(*name, estate);
}

}  // namespace lightcone
