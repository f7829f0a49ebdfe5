// Formats a study's summary as JSON.

#include "cli/summary_output.hpp"
#include "study/chosen_layout.hpp"
#include "study/decision/decision.hpp"

namespace lightcone {
namespace {

void add_metrics(Json& json, const PointSummary& point, bool is_compared) {
  for (const auto& [name, units] : point.header.metrics) {
    Json& metric = json["metrics"][name];
    for (const auto& [figure, value] : headline_figures(name, *point.metric(name))) metric[figure] = value;
  }
  if (!is_compared) return;
  for (const auto& [name, units] : point.header.metrics) {
    const auto [mean, low, high] = *point.difference(name);
    json["differences"][name] = {{"mean", mean}, {"low", low}, {"high", high}};
  }
}

/// A trace may have thousands of causes. Their names differ, so each is appended without a search for it.
Json by_cause(const PointHeader& header, const std::vector<double>& values) {
  Json::object_t object;
  for (std::size_t cause = 0; cause < header.causes.size(); ++cause)
    object.emplace_back(header.causes[cause], values[cause]);
  return object;
}

Json to_json(const PointSummary& point, const Summary& summary) {
  Json json{{"settings", settings_of(point.name, summary.study)}, {"replicas", point.replicas}};
  if (summary.compares())
    json.update({{"label", point.name.label}, {"variant", point.name.variant}, {"feasible", point.is_feasible()}});
  if (summary.decision) json.update(to_json(summary.decision->points[point.name.number]));
  const PointHeader& header = point.header;
  if (!point.is_feasible()) {
    json["reason"] = point.reason;
  } else if (summary.compares()) {
    json.update({{"verdict", point.verdict}, {"standing", point.standing}});
  }
  for (const auto& [column, value] : header.facts) json[column.name] = value;
  if (!point.is_feasible()) return json;
  if (const auto layout = stored_layout(header.scenario); !layout.empty()) json["layout"] = settings_json(layout);
  if (const Statistics* const cost = point.metric("cost"); cost != nullptr && !summary.decision)
    json["cost"] = cost->mean.value;
  add_metrics(json, point, summary.compares());
  for (std::size_t account = 0; account < header.time_budget.size(); ++account) {
    json["time_budget"][header.time_budget[account].name] = point.time_budget[account];
  }
  json["failures"] = by_cause(header, point.failures);
  json["lost_gpu_hours"] = by_cause(header, point.lost_gpu_hours);
  json["audits"] = Json::array();
  for (const AuditRecord& audit : point.audits) {
    json["audits"].push_back({{"estimate_s", audit.estimate_s}, {"simulated_s", audit.simulated_s}});
  }
  return json;
}

}  // namespace

Json settings_of(const PointName& name, const StudyHeader& study) {
  Json settings = Json::object();
  for (std::size_t key = 0; key < study.keys.size(); ++key) {
    if (const std::string& value = name.settings[key].json; !value.empty())
      settings[study.keys[key]] = Json::parse(value);
  }
  return settings;
}

Json to_json(const Summary& summary) {
  Json json{{"name", summary.study.name}};
  if (summary.decision) json["decision"] = to_json(*summary.decision);
  if (!summary.advice.empty()) json["advice"] = Json::parse(summary.advice);
  if (summary.compares() && summary.reference < summary.points.size()) {
    json.update({{"ranked_by", summary.ranked_by}, {"reference", summary.reference}, {"best", summary.best}});
  }
  for (const PointSummary& point : summary.points) json["points"].push_back(to_json(point, summary));
  return json;
}

}  // namespace lightcone
