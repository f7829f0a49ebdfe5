// This file parses a user's record of faults, which is either a JSON list of events or a table.

#include "reliability/incident_log.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "lightcone/error.hpp"
#include "lightcone/table.hpp"
#include "reliability/node_events.hpp"
#include "scenario/host_list.hpp"

namespace lightcone {
namespace {

using Json = nlohmann::json;

/// Returns a cause with single spaces, and without a final stop.
std::string tidied(std::string_view cause) {
  return fmt::format("{}", fmt::join(words_of(cause.substr(0, cause.find_last_not_of(". \t") + 1), " \t\r\n"), " "));
}

/// Returns a string that is the same for all spellings of a cause.
std::string key_of(std::string_view cause) {
  std::string key = lower_case(tidied(cause));
  std::erase(key, ' ');
  return key;
}

void unify_causes(IncidentLog& log) {
  std::map<std::string, std::string> spellings;
  for (IncidentLog::Incident& incident : log.incidents)
    incident.cause = spellings.try_emplace(key_of(incident.cause), tidied(incident.cause)).first->second;
}

/// Returns a string that identifies a type of fault: its name, or the fields of its JSON object.
std::string key_of_type(const Json& type) {
  if (!type.is_object()) return key_of(type.get<std::string>());
  std::string key;
  for (const Json& field : type)
    key += (field.is_string() ? key_of(field.get<std::string>()) : field.is_structured() ? "" : field.dump()) + '\n';
  return key;
}

/// Returns true if several words are names of one series, as n01 and n[02-04] are.
bool are_of_one_series(const std::vector<std::string_view>& words) {
  const auto stem_of = [](std::string_view word) { return word.substr(0, word.find_first_of("0123456789[")); };
  return words.size() > 1 && std::ranges::all_of(words, [&](std::string_view word) {
           return !stem_of(word).empty() && stem_of(word) != word && stem_of(word) == stem_of(words[0]);
         });
}

/// Returns true for n{01..10}, and for n01-n10, whose halves differ only in their last digits.
bool is_foreign_range(std::string_view list) {
  constexpr std::size_t none = std::string_view::npos;
  if (list.find('{') != none && list.find("..") != none) return true;
  const std::size_t dash = list.find('-', (list.size() / 2) - std::min<std::size_t>(list.size() / 2, 1));
  if (dash == none) return false;
  const auto stem_of = [](std::string_view name) { return name.substr(0, name.find_last_not_of("0123456789") + 1); };
  const std::string_view first = list.substr(0, dash);
  const std::string_view last = list.substr(dash + 1);
  const std::string_view stem = stem_of(first);
  return !stem.empty() && stem == stem_of(last) && stem != first && stem != last;
}

/// A name may have spaces, so these part hosts only if the hosts are of one series.
std::vector<std::string> hosts_in(std::string_view list, std::size_t most, const std::string& place) {
  if (is_foreign_range(list))
    throw InputError(place, "looks like a range of hosts; write it as Slurm does, such as n[01-10]");
  const std::vector<std::string_view> words = words_of(list, " ;\t\r\n");
  try {
    return expand_host_list(are_of_one_series(words) ? fmt::format("{}", fmt::join(words, ",")) : std::string(list),
                            most);
  } catch (const InputError& error) {
    throw InputError(place, error.what());
  }
}

/// Reads a JSON list of events. An end event closes the earliest open fault of the same node and type.
IncidentLog read_events(const Source& source, std::size_t most_incidents) {
  IncidentLog log{source.name};
  std::map<std::pair<std::string, std::string>, std::deque<std::size_t>> open;
  std::string place = source.name;
  const auto refuse = [&](std::string_view cause) { throw InputError(place, cause); };
  try {
    const Json events = Json::parse(source.plain_text());
    if (!events.is_array()) refuse("expected a list of events");
    // Events are taken in order of time, and at equal times starts come before ends.
    std::multimap<std::pair<double, bool>, std::size_t> order;
    for (std::size_t number = 0; number < events.size(); ++number) {
      place = fmt::format("{}: event {}", source.name, number + 1);
      const auto days = events[number].at("event_time").get<double>();
      const auto type = events[number].at("event_type").get<std::string>();
      if (days < 0) refuse("event_time must not be negative");
      if (type != "fault_start" && type != "fault_end") refuse("event_type must be fault_start or fault_end");
      order.emplace(std::pair(days, type == "fault_end"), number);
    }
    const Json no_type = "";
    for (const auto& [moment, number] : order) {
      place = fmt::format("{}: event {}", source.name, number + 1);
      const Json& node = events[number].at("node_id");
      if (node.is_structured()) refuse("node_id must be a name or a number");
      const std::string list = node.is_string() ? node.get<std::string>() : node.dump();
      const Json& type = events[number].contains("fault_type") ? events[number].at("fault_type") : no_type;
      const Seconds time = moment.first * Seconds(std::chrono::days(1));
      for (const std::string& host :
           hosts_in(list, most_incidents - (moment.second ? 0 : log.incidents.size()), place)) {
        std::deque<std::size_t>& alike = open[{host, key_of_type(type)}];
        if (!moment.second) {
          alike.push_back(log.incidents.size());
          log.incidents.push_back(
              {place, host, true, time, {}, type.is_object() ? type.value("Class", "") : type.get<std::string>()});
          continue;
        }
        if (alike.empty()) refuse("ends a fault that has not started on this node, with this fault_type");
        log.incidents[alike.front()].end = time;
        alike.pop_front();
      }
    }
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    refuse(message.substr(message.find("] ") + 2));
  }
  return log;
}

bool is_open(std::string_view end) {
  return end.empty() || std::ranges::count(words_of("- open ongoing n/a na null none unknown"), lower_case(end)) > 0;
}

enum Column : std::uint8_t { start, end, part, cause, state, cluster };

/// Returns the rows that are faults. sacctmgr also lists changes to the whole cluster, which have no node, and the
/// nodes that were switched off to save power or are not there yet.
std::vector<std::size_t> fault_rows(const Table& table) {
  static const std::vector<std::string> no_faults{"*~", "power*", "*+powered_down*", "future", "futr"};
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const bool is_of_cluster = table.text(row, part).empty() && table.text(row, cause).starts_with("Cluster ");
    if (is_of_cluster || matches_any(table.text(row, state), no_faults)) continue;
    if (!rows.empty() && table.has(state) && table.text(row, cluster) != table.text(rows[0], cluster))
      table.refuse(row, cluster, "is a second cluster; keep the rows of one");
    rows.push_back(row);
  }
  return rows;
}

/// Slurm ends a node's event and starts another whenever its state or reason changes. Such a chain is one fault, whose
/// cause is the first reason.
void join_continued_events(IncidentLog& log) {
  std::ranges::stable_sort(log.incidents, {}, &IncidentLog::Incident::start);
  std::map<std::string, std::size_t> latest;
  for (IncidentLog::Incident& event : std::exchange(log.incidents, {})) {
    const auto [last, is_first] = latest.try_emplace(event.part, log.incidents.size());
    if (!is_first && log.incidents[last->second].end == event.start) {
      log.incidents[last->second].end = event.end;
    } else {
      last->second = log.incidents.size();
      log.incidents.push_back(std::move(event));
    }
  }
}

IncidentLog read_rows(const Source& source, std::size_t most_incidents) {
  const Table table = Table::parse(
      {source.name, node_events_as_table(source)},
      {Table::with_unit("start|start time|start date|started|failed|failed at|opened|time start"),
       Table::with_unit("end|end time|end date|ended|repaired|repaired at|resolved|resolved at|closed|time end"),
       "part|node|host|hostname|node id|device|node name|nodes|hosts|node list|host list",
       Table::optional("cause|fault type|category|class|type|reason"), Table::optional("state"),
       Table::optional("cluster")});
  const std::vector<std::size_t> rows = fault_rows(table);
  std::optional<Seconds> origin;
  for (const std::size_t row : rows) {
    const Table::Time time = table.time(row, start);
    if (time.is_date) origin = std::min(time.since_zero, origin.value_or(time.since_zero));
  }
  const auto time_of = [&](std::size_t row, Column column) {
    const Table::Time time = table.time(row, column);
    if (time.is_date != origin.has_value()) table.refuse(row, column, "use dates throughout, or times throughout");
    return time.since_zero - origin.value_or(Seconds{});
  };

  IncidentLog log{source.name, {}, origin.has_value()};
  for (const std::size_t row : rows) {
    const std::string& list = table.text(row, part);
    const std::string place = fmt::format("{}:{}: part = {}", source.name, table.line(row), excerpt(list));
    const std::vector<std::string> names = hosts_in(list, most_incidents - log.incidents.size(), place);
    if (names.empty()) table.refuse(row, part, "expected a part such as node/3, or a host's name");
    if (list.ends_with('+')) table.refuse(row, part, "is cut short; run sacctmgr with -P");
    const Seconds from = time_of(row, start);
    const auto until = is_open(table.text(row, end)) ? std::nullopt : std::optional(time_of(row, end));
    if (until && *until < from) table.refuse(row, end, "is before its start");
    for (const std::string& name : names) {
      const bool is_number = name.find_first_not_of("0123456789") == std::string::npos;
      log.incidents.push_back({place, is_number ? "node/" + name : lower_case(name),
                               !is_number && name.find('/') == std::string::npos, from, until, table.text(row, cause)});
    }
  }
  if (has_node_events(source.text)) join_continued_events(log);
  return log;
}

}  // namespace

IncidentLog read_incident_log(const Source& source, std::size_t most_incidents) {
  IncidentLog log = (lower_case(source.name).ends_with(".json") ? read_events : read_rows)(source, most_incidents);
  unify_causes(log);
  return log;
}

bool may_be_incident_log(const Source& source) {
  return matches_any(source.name, {"*.csv", "*.tsv", "*.json"}) || has_node_events(source.text);
}

}  // namespace lightcone
