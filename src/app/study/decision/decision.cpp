// Draws the conclusions of a race, and puts them into words.

#include "study/decision/decision.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>

#include "results/sequences.hpp"
#include "study/decision/wording.hpp"

namespace lightcone {
namespace {

/// A limit that a design breaks, and by what share of it.
struct Breach {
  double share;
  std::string text;
};

std::vector<Breach> breaches_of(const Field& field, std::uint32_t point) {
  const DecisionSpec& spec = field.spec();
  const Entrant& entrant = field.entrants()[point];
  std::vector<Breach> breaches;
  const auto add = [&](double value, double limit, const std::string& subject, const std::string& object) {
    const double share = (value / limit) - 1;
    if (share > 1e-13)
      breaches.push_back({share, fmt::format("{} is {} over the {}", subject, percent_text(share), object)});
  };
  if (spec.budget) {
    add(entrant.capital, *spec.budget, "its capital of " + amount_text(entrant.capital),
        "budget of " + amount_text(*spec.budget));
  }
  if (spec.power) {
    add(entrant.power_w, spec.power->value, "its power of " + to_text(Watts{entrant.power_w}),
        "power limit of " + to_text(*spec.power));
  }
  const double deadline = spec.deadline.value_or(Seconds::max()).count();
  if (broken_limit(entrant, spec) == BrokenLimit::deadline) {
    add(entrant.shortest_run_s, deadline,
        fmt::format("its run of {} with no faults", finish_text(entrant.shortest_run_s)),
        "deadline of " + finish_text(deadline));
  } else if (field.counts()[point] > 0) {
    const double time = field.finish_time(point, spec.confidence);
    breaches.push_back({std::max((time / deadline) - 1, 0.0),
                        fmt::format("its chance of meeting {} is {}, where {} is asked for, and its P{:g} finish is {}",
                                    spec.deadline ? "the deadline of " + finish_text(deadline) : "its target",
                                    percent_text(field.record(point).chance()), percent_text(spec.confidence),
                                    100 * spec.confidence, finish_text(time))});
  }
  return breaches;
}

std::string breach_text(const Field& field, std::uint32_t point) {
  return fmt::format("{}", fmt::join(each(breaches_of(field, point), &Breach::text), ", and "));
}

Decision::Point point_of(const Race& race, std::uint32_t point) {
  const Field& field = race.field();
  const Entrant& entrant = field.entrants()[point];
  const BrokenLimit limit = broken_limit(entrant, field.spec());
  if (limit != BrokenLimit::none)
    return {Race::Status::dropped, limit,
            limit == BrokenLimit::infeasible ? entrant.reason : breach_text(field, point)};
  return {race.status(point),
          limit,
          "",
          field.record(point).interval(),
          field.finish_time(point, 0.9),
          field.mean(point, &Finish::cost)};
}

/// Designs have run unequal numbers of replicas, and the first few may all be lucky. So each design's cost and finish
/// are scaled by the luck that the recommended design had in the replicas that both have. A design with more replicas
/// keeps its own finish, which then agrees with its chance.
void even_out_luck(const Field& field, std::uint32_t chosen, std::vector<Decision::Point>& points) {
  std::map<std::uint32_t, Field> by_count;
  for (const std::uint32_t point : field.runners()) {
    const std::uint32_t count = std::min(field.counts()[point], field.counts()[chosen]);
    if (!by_count.contains(count)) by_count.emplace(count, field.first(count));
    const Field& shared = by_count.at(count);
    // These are exactly 1 for a design that does just as the recommended one, so that rounding puts neither ahead.
    const double cost = shared.mean(point, &Finish::cost) / shared.mean(chosen, &Finish::cost);
    const double finish = points[point].p90_finish_s / shared.finish_time(chosen, 0.9);
    if (std::isnormal(cost)) points[point].cost = cost * points[chosen].cost;
    if (std::isnormal(finish) && count < field.counts()[chosen] && std::isfinite(points[chosen].p90_finish_s))
      points[point].p90_finish_s = finish * points[chosen].p90_finish_s;
  }
}

std::optional<std::uint32_t> nearest_of(const Field& field, std::optional<std::uint32_t> except = {}) {
  std::optional<std::pair<double, std::uint32_t>> nearest;
  for (std::uint32_t point = 0; point < field.entrants().size(); ++point) {
    if (point == except || !field.entrants()[point].reason.empty()) continue;
    const std::pair worst(std::ranges::max(each(breaches_of(field, point), &Breach::share)), point);
    nearest = std::min(nearest.value_or(worst), worst);
  }
  return nearest ? std::optional(nearest->second) : std::nullopt;
}

std::vector<std::uint32_t> frontier_of(const Field& field, const std::vector<Decision::Point>& points) {
  std::vector<std::uint32_t> by_cost = field.runners();
  std::ranges::sort(by_cost, {}, [&](std::uint32_t point) {
    return std::tuple(points[point].cost, points[point].p90_finish_s, point);
  });
  std::vector<std::uint32_t> frontier;
  double soonest = INFINITY;
  for (const std::uint32_t point : by_cost) {
    if (points[point].p90_finish_s < soonest) frontier.push_back(point);
    soonest = std::min(soonest, points[point].p90_finish_s);
  }
  return frontier;
}

std::string recommendation(const Field& field, const Decision& decision) {
  const std::uint32_t chosen = *decision.recommended;
  const Entrant& entrant = field.entrants()[chosen];
  const Decision::Point& point = decision.points[chosen];
  const auto [chance, low, high] = point.chance;
  std::string text =
      fmt::format("Choose {}. It needs {} of capital and {}, its run costs {}, and its P90 finish is {}.",
                  design_text(field, chosen), amount_text(entrant.capital), to_text(Watts{entrant.power_w}),
                  amount_text(point.cost), finish_text(point.p90_finish_s));
  if (!decision.spec.deadline) return text;
  return text + fmt::format(" Its chance of finishing within {} is {} ({} to {}).",
                            finish_text(decision.spec.deadline->count()), percent_text(chance), percent_text(low),
                            percent_text(high));
}

std::string runner_up_text(const Field& field, const Decision& decision) {
  const double excess = field.excess(*decision.runner_up, *decision.recommended).value;
  const std::string_view objective = objective_names[static_cast<std::size_t>(decision.spec.minimise)];
  const std::string margin = std::abs(excess) <= field.tolerance()
                                 ? "the same"
                                 : fmt::format("{} {}", percent_text(std::abs(excess)), excess > 0 ? "more" : "less");
  const OnTimeRecord& record = field.record(*decision.runner_up);
  return fmt::format("The runner-up is {}. Its {} is {}, and it was on time in {} of {} replicas.",
                     design_text(field, *decision.runner_up), objective, margin, record.met, record.tried);
}

/// `none` is "No design" or "No other design".
std::string refusal(const Field& field, std::optional<std::uint32_t> nearest, std::string_view none) {
  if (!nearest) return fmt::format("{} can run.", none);
  const BrokenLimit limit = broken_limit(field.entrants()[*nearest], field.spec());
  return fmt::format("{} is within the limits. The nearest is {}: {}.{}", none, design_text(field, *nearest),
                     breach_text(field, *nearest),
                     field.spec().deadline && (limit == BrokenLimit::budget || limit == BrokenLimit::power)
                         ? " It was not tested against the deadline."
                         : "");
}

std::string doubt_text(const Decision& decision, std::uint32_t most_replicas) {
  std::vector<std::uint32_t> open;
  for (std::uint32_t point = 0; point < decision.points.size(); ++point) {
    if (decision.points[point].status == Race::Status::open) open.push_back(point);
  }
  return fmt::format("This is not settled within study.replicas = {}: {}. Raise it, and give the same command.",
                     most_replicas,
                     open.empty() ? "that design's chance may be too low"
                                  : fmt::format("{} {} may be {}", open.size() > 1 ? "points" : "point",
                                                first_few(open, 10), decision.recommended ? "better" : "on time"));
}

void add_what_ifs(Decision& decision) {
  std::vector<std::string> holding;
  for (const WhatIf& what_if : decision.what_ifs) {
    const auto overturns = [&](const WhatIf& other) { return other.input == what_if.input && !other.holds; };
    const std::string name = what_if.input == "expected_error" ? "the step's expected error" : what_if.input;
    if (std::ranges::none_of(decision.what_ifs, overturns) && std::ranges::count(holding, name) == 0)
      holding.push_back(name);
  }
  if (!holding.empty()) decision.sentences.push_back(fmt::format("The choice holds over {}.", list_text(holding)));
  for (const WhatIf& what_if : decision.what_ifs) {
    if (!what_if.holds) decision.sentences.push_back(what_if.text);
    if (!what_if.untested.empty()) decision.sentences.push_back(what_if.untested);
    if (what_if.choice) decision.named.insert(*what_if.choice);
  }
}

}  // namespace

Decision decide(const Race& race, const StudySpec& study, const std::vector<Column>& inputs) {
  const Field& field = race.field();
  Decision decision{.spec = field.spec(), .recommended = race.favourite(), .is_settled = race.is_settled()};
  for (std::uint32_t point = 0; point < field.entrants().size(); ++point) {
    decision.points.push_back(point_of(race, point));
    decision.replicas += field.counts()[point];
    if (field.entrants()[point].reason.empty()) decision.replicas_of_sweep += study.replicas;
  }
  if (decision.recommended) even_out_luck(field, *decision.recommended, decision.points);
  decision.frontier = frontier_of(field, decision.points);
  decision.runner_up = field.best(decision.recommended);
  const auto nearest = decision.runner_up ? std::nullopt : nearest_of(field, decision.recommended);
  for (const std::optional<std::uint32_t> point : {decision.recommended, decision.runner_up, nearest}) {
    if (point) decision.named.insert(*point);
  }
  if (decision.recommended) {
    decision.what_ifs = test_choice(field, *decision.recommended, inputs);
    decision.sentences = {recommendation(field, decision)};
    if (decision.points.size() > 1) {
      decision.sentences.push_back(decision.runner_up ? runner_up_text(field, decision)
                                                      : refusal(field, nearest, "No other design"));
    }
  } else {
    decision.nearest = nearest;
    decision.sentences = {refusal(field, nearest, "No design")};
  }
  if (!decision.is_settled) decision.sentences.push_back(doubt_text(decision, study.replicas));
  add_what_ifs(decision);
  return decision;
}

}  // namespace lightcone
