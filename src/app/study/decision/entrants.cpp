// Reads the entrants of a decision from a study's folder.

#include "study/decision/entrants.hpp"

#include <algorithm>
#include <utility>

#include "design/step_inputs.hpp"
#include "results/columns.hpp"

namespace lightcone {
namespace {

/// Returns false only for an input that can change neither the healthy step nor the number of steps.
bool may_change_shortest_run(const Column& input) {
  const KeyPath path = Change{input.name, {}}.path();
  if (path.back().ends_with("price") || path.back().ends_with("failure_rate")) return false;
  return StepInputs::is_in_step_table(path) || path.front() == "campaign" || path.front() == "costs" ||
         path.front() == "scale_across";
}

/// A header describes the first routing, at the median inputs. If that is too slow, the design is late only if the
/// other routings are too few to make up for it, and no draw of the inputs could be faster.
bool header_bounds_finish(const Plan& plan) {
  const double others = 1 - (1.0 / plan.spec().routings);
  return others < plan.spec().decision->confidence &&
         std::ranges::none_of(plan.header().inputs, may_change_shortest_run);
}

std::string gpus_of(const Plan::Point& point) {
  std::string text;
  for (const Change& setting : changes_in(Document::parse(point.scenario, "the stored scenario").root())) {
    if (std::ranges::count(setting.path(), "gpu") > 0) text += to_json(setting.value);
  }
  return text;
}

void read_finishes(const PartReader& part, std::map<std::size_t, Finish>& finishes) {
  const PointHeader columns{.metrics = {{"duration_s"}, {"finished"}, {"cost"}, {"drawn_capital"}, {"drawn_power_w"}},
                            .time_budget = {{"no_nodes"}}};
  for (ReplicaRecord& record : part.records(columns)) {
    const double time = record.metrics[0];
    finishes[record.replica] = {time,
                                record.metrics[1] == 1,
                                record.metrics[2],
                                time * (1 - record.time_budget[0]),
                                std::move(record.inputs),
                                record.metrics[3],
                                record.metrics[4]};
  }
}

}  // namespace

Entrant entrant_of(const Plan& plan, std::uint32_t point, const PointHeader& header) {
  return {.label = plan.points()[point].name.label,
          .capital = fact_of(header, "capital"),
          .power_w = fact_of(header, "site_power_w"),
          .healthy_step_s = fact_of(header, "healthy_step_time_s"),
          .expected_error = fact_of(header, "expected_error"),
          .shortest_run_s = header_bounds_finish(plan) ? fact_of(header, "shortest_run_s") : NAN,
          .rare_events = header.rare_events};
}

Entrants::Entrants(const Plan& plan, const StudyFolder& folder)
    : plan_(plan), folder_(folder), entrants_(plan.points().size()), readings_(plan.points().size()) {
  for (std::uint32_t point = 0; point < entrants_.size(); ++point) {
    entrants_[point].gpus = gpus_of(plan.points()[point]);
    update(point);
  }
}

void Entrants::update(std::uint32_t point) {
  const StudyFolder::Holding& holding = folder_.holding(point);
  Reading& reading = readings_[point];
  while (reading.fact_parts < holding.fact_parts.size())
    widen(reading.header, PartReader(holding.fact_parts[reading.fact_parts++]).header());
  for (; reading.parts < holding.parts.size(); ++reading.parts) {
    const PartReader part(holding.parts[reading.parts]);
    if (reading.parts == 0) widen(reading.header, part.header());
    read_finishes(part, reading.ahead);
  }
  reading.header.bill.clear();
  reading.header.step.clear();

  Entrant entrant = entrant_of(plan_, point, reading.header);
  entrant.reason = holding.reason;
  entrant.gpus = std::move(entrants_[point].gpus);
  entrant.finishes = std::move(entrants_[point].finishes);
  while (auto next = reading.ahead.extract(entrant.finishes.size()))
    entrant.finishes.push_back(std::move(next.mapped()));
  entrants_[point] = std::move(entrant);
}

}  // namespace lightcone
