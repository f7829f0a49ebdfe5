// Gives the outcome of a decision as JSON, and in results.h5.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "results/labelled_table.hpp"
#include "study/decision/decision.hpp"

namespace lightcone {
namespace {

std::string_view name_of(BrokenLimit limit) {
  constexpr std::array<std::string_view, 5> names{"", "infeasible", "budget", "power", "deadline"};
  return names.at(static_cast<std::size_t>(limit));
}

template <class Number>
Json or_null(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

Json json_of(const WhatIf& what_if) {
  return {
      {"input", what_if.input},   {"side", what_if.side},
      {"holds", what_if.holds},   {"choice", or_null(what_if.choice)},
      {"chance", what_if.chance}, {"text", what_if.text + (what_if.untested.empty() ? "" : " " + what_if.untested)}};
}

}  // namespace

std::string_view name_of(Race::Status status) {
  constexpr std::array<std::string_view, 5> names{"dropped", "recommended", "late", "behind", "open"};
  return names.at(static_cast<std::size_t>(status));
}

Json to_json(const Decision& decision) {
  const DecisionSpec& spec = decision.spec;
  const std::vector<WhatIf>& what_ifs = decision.what_ifs;
  return {{"recommended", or_null(decision.recommended)},
          {"runner_up", or_null(decision.runner_up)},
          {"nearest", or_null(decision.nearest)},
          {"settled", decision.is_settled},
          {"text", fmt::format("{}", fmt::join(decision.sentences, " "))},
          {"headline", decision.sentences.front()},
          {"minimise", objective_names.at(static_cast<std::size_t>(spec.minimise))},
          {"deadline_s", spec.deadline ? Json(spec.deadline->count()) : Json()},
          {"confidence", spec.confidence},
          {"budget", or_null(spec.budget)},
          {"power_w", spec.power ? Json(spec.power->value) : Json()},
          {"replicas", decision.replicas},
          {"replicas_of_sweep", decision.replicas_of_sweep},
          {"frontier", decision.frontier},
          {"holds", what_ifs.empty() ? Json() : Json(std::ranges::all_of(what_ifs, &WhatIf::holds))},
          {"changes", each(what_ifs, json_of)}};
}

Json to_json(const Decision::Point& point) {
  if (point.limit != BrokenLimit::none)
    return {{"status", name_of(point.status)}, {"dropped", point.dropped}, {"limit", name_of(point.limit)}};
  return {{"status", name_of(point.status)},
          {"chance", {{"mean", point.chance.value}, {"low", point.chance.low}, {"high", point.chance.high}}},
          {"p90_finish_s", point.p90_finish_s},
          {"cost", point.cost}};
}

void write_decision(hdf5::File& results, const Decision& decision) {
  using Point = Decision::Point;
  const std::vector<Point>& points = decision.points;
  const LabelledTable table(results, "decision", "point", row_numbers(points.size()));
  table.add("status", column_of(points, [](const Point& point) { return name_of(point.status); }));
  table.add("limit", column_of(points, [](const Point& point) { return name_of(point.limit); }));
  table.add("dropped", each(points, &Point::dropped));
  table.add("chance", column_of(points, [](const Point& point) { return point.chance.value; }));
  table.add("chance_low", column_of(points, [](const Point& point) { return point.chance.low; }));
  table.add("chance_high", column_of(points, [](const Point& point) { return point.chance.high; }));
  table.add("p90_finish_s", each(points, &Point::p90_finish_s), "s");
  table.add("cost", each(points, &Point::cost), "currency");
  results.add_text("decision/answer", stored_text(to_json(decision)));
}

}  // namespace lightcone
