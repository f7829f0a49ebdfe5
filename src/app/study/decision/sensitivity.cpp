// Tests whether a decision's choice holds over the uncertain inputs, and over the error of the step time.

#include "study/decision/sensitivity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/bivariate_statistics.hpp>
#include <cmath>
#include <functional>
#include <utility>

#include "results/sequences.hpp"
#include "study/decision/wording.hpp"
#include "study/layout_ranking.hpp"

namespace lightcone {
namespace {

/// A change that noise alone would show this often is not reported.
constexpr double doubt = 0.05;

/// One way in which the world may differ from the study's.
struct Case {
  std::string input;
  std::string side;
  std::string condition;  // a clause that follows "If"
  std::function<void(const Entrant&, Finish&)> change;
  std::optional<std::size_t> drawn;  // the number of the uncertain input, if it is about one
};

/// Returns true if a figure of the first replicas follows their draws of an input, beyond noise.
bool follows_input(const std::vector<double>& figures, std::span<const Finish> finishes, std::size_t input,
                   double tail) {
  if (figures.size() < 3 || std::ranges::min(figures) == std::ranges::max(figures)) return false;
  std::vector<double> draws;
  for (const Finish& finish : finishes.first(figures.size())) draws.push_back(finish.inputs[input]);
  const double correlation = boost::math::statistics::correlation_coefficient(draws, figures);
  const auto freedom = static_cast<double>(figures.size() - 2);
  const double least = quantile(complement(boost::math::students_t(freedom), tail));
  return std::abs(correlation) > least / std::sqrt(freedom + (least * least));
}

/// Returns true if a rival is on time in the changed field, and better than the chosen design there, beyond noise.
bool overtakes(const Field& field, const Field& changed, std::uint32_t rival, std::uint32_t chosen,
               const Case& supposed) {
  if (rival == chosen || !changed.seems_on_time(rival)) return false;
  if (!field.seems_on_time(rival) && changed.record(rival).odds_of_as_good(field.record(rival).chance()) > doubt)
    return false;
  const double tail = doubt / static_cast<double>(field.runners().size());
  const Estimate excess = changed.excess(rival, chosen, tail);
  if (excess.high < -changed.tolerance()) return true;
  // The input's own spread within a third of its draws would pass for noise, and hide what it does.
  return excess.value < -changed.tolerance() && supposed.drawn &&
         follows_input(field.differences(rival, chosen, field.spec().minimise), field.finishes(chosen), *supposed.drawn,
                       tail);
}

/// Gives the designs the mean capital or power of a case's replicas, if the case's input bears on it. All take the
/// same replicas, so that the other inputs favour none.
void redraw(const Field& field, std::size_t input, double Finish::* drawn, double Entrant::* figure,
            std::vector<Entrant>& changed) {
  const std::vector<std::uint32_t>& runners = field.runners();
  const std::uint32_t shared =
      std::ranges::min(each(runners, [&](std::uint32_t point) { return field.counts()[point]; }));
  const auto figures = [&](const Entrant& entrant) {
    std::vector<double> all = each(entrant.finishes, drawn);
    all.resize(shared);
    return all;
  };
  const auto follows = [&](std::uint32_t point) {
    return follows_input(figures(field.entrants()[point]), field.finishes(point), input,
                         doubt / 2 / static_cast<double>(runners.size()));
  };
  if (std::ranges::none_of(runners, follows)) return;
  for (const std::uint32_t point : runners) {
    if (const double mean = average(figures(changed[point])); !std::isnan(mean)) changed[point].*figure = mean;
  }
}

std::vector<Entrant> entrants_in(const Case& supposed, const Field& field) {
  std::vector<Entrant> entrants = field.entrants();
  for (Entrant& entrant : entrants) {
    for (Finish& finish : entrant.finishes) supposed.change(entrant, finish);
  }
  if (!supposed.drawn) return entrants;
  redraw(field, *supposed.drawn, &Finish::capital, &Entrant::capital, entrants);
  redraw(field, *supposed.drawn, &Finish::power_w, &Entrant::power_w, entrants);
  return entrants;
}

/// A design that was dropped has no replicas to test a case on. This names those that might then be within the limits
/// and better, if the case changes their capital and power by the same share as those of the chosen design.
std::string untested_in(const Case& supposed, const Field& field, std::uint32_t chosen, const Entrant& changed) {
  const DecisionSpec& spec = field.spec();
  const Entrant& unchanged = field.entrants()[chosen];
  const bool has_shorter_steps = !supposed.drawn && supposed.side == "low";
  const auto might_win = [&](Entrant entrant) {
    if (unchanged.capital > 0) entrant.capital *= changed.capital / unchanged.capital;
    if (unchanged.power_w > 0) entrant.power_w *= changed.power_w / unchanged.power_w;
    if (has_shorter_steps && entrant.expected_error > 0) entrant.shortest_run_s *= 1 - entrant.expected_error;
    if (broken_limit(entrant, spec) != BrokenLimit::none) return false;
    if (spec.minimise == Objective::capital) return entrant.capital < changed.capital;
    return spec.minimise == Objective::cost || !has_shorter_steps;
  };
  std::vector<std::uint32_t> points;
  for (std::uint32_t point = 0; point < field.entrants().size(); ++point) {
    if (field.counts()[point] == 0 && might_win(field.entrants()[point])) points.push_back(point);
  }
  if (points.empty()) return "";
  return fmt::format("If {}, {} {} might be within the limits too, and {} not tested.", supposed.condition,
                     points.size() > 1 ? "points" : "point", first_few(points, 10), points.size() > 1 ? "were" : "was");
}

/// Says which limit the chosen design breaks in a case. The text is empty if it breaks none, beyond noise.
std::string downfall(const Entrant& entrant, const OnTimeRecord& record, const DecisionSpec& spec) {
  const BrokenLimit limit = broken_limit(entrant, spec);
  if (limit == BrokenLimit::budget)
    return fmt::format("its capital of about {} is over the budget", amount_text(entrant.capital));
  if (limit == BrokenLimit::power)
    return fmt::format("its power of about {} is over the limit", to_text(Watts{entrant.power_w}));
  const bool is_late = record.chance() < spec.confidence && record.odds_of_as_bad(spec.confidence) <= doubt;
  return is_late ? "its chance falls to " + percent_text(record.chance()) : "";
}

WhatIf try_case(const Field& field, std::uint32_t chosen, const Case& supposed) {
  const std::vector<Entrant> entrants = entrants_in(supposed, field);
  const OnTimeRecord record = Field(field.spec(), entrants, field.counts()).record(chosen);
  const std::string fall = downfall(entrants[chosen], record, field.spec());
  std::vector<std::uint32_t> counts = field.counts();
  for (const std::uint32_t point : field.runners()) {
    if (broken_limit(entrants[point], field.spec()) != BrokenLimit::none) counts[point] = 0;
  }
  const Field changed(field.spec(), entrants, std::move(counts));
  std::optional<std::uint32_t> choice = fall.empty() ? chosen : changed.best();
  for (const std::uint32_t rival : changed.runners()) {
    if (fall.empty() && overtakes(field, changed, rival, chosen, supposed) && changed.excess(rival, *choice).value < 0)
      choice = rival;
  }

  std::string outcome = "the choice holds";
  if (!fall.empty()) {
    outcome = fmt::format("{}, and {}", fall,
                          choice ? design_text(field, *choice) + " is the choice" : "no design is within the limits");
  } else if (choice != chosen) {
    outcome = fmt::format("{} is on time, with {} less {}", design_text(field, *choice),
                          percent_text(-changed.excess(*choice, chosen).value),
                          objective_names[static_cast<std::size_t>(field.spec().minimise)]);
  }
  return {supposed.input,
          supposed.side,
          choice == chosen,
          choice,
          record.chance(),
          fmt::format("If {}, {}.", supposed.condition, outcome),
          untested_in(supposed, field, chosen, entrants[chosen])};
}

std::string value_text(double value, const std::string& units) {
  if (units == "s") return to_text(Seconds{value});
  if (units == "B") return to_text(Bytes{value});
  if (units == "B/s") return to_text(Rate{value});
  if (units == "W") return to_text(Watts{value});
  const std::string number = value >= 1000 ? with_commas(std::llround(value)) : fmt::format("{:.3g}", value);
  return units == "1" ? number : number + " " + units;
}

/// Keeps the replicas that drew an input from the lowest third of its draws, or from the highest.
std::vector<Case> cases_of_input(std::span<const Finish> finishes, std::size_t number, const Column& input) {
  std::vector<double> draws;
  for (const Finish& finish : finishes) draws.push_back(finish.inputs.at(number));
  std::ranges::sort(draws);
  const std::size_t third = (draws.size() - 1) / 3;
  const auto keep = [&](const char* side, const char* bound, double edge, double sign) {
    return Case{input.name, side, fmt::format("{} is {} {}", input.name, bound, value_text(edge, input.units)),
                [=](const Entrant&, Finish& finish) {
                  if (sign * finish.inputs.at(number) < sign * edge) finish = {};
                },
                number};
  };
  return {keep("low", "at most", draws[third], -1), keep("high", "at least", draws[draws.size() - 1 - third], 1)};
}

/// A longer step stretches the time in which the job has its nodes, and the cost grows with the time.
void stretch(Finish& finish, double share) {
  const double factor = 1 + (share * finish.working_s / finish.time_s);
  finish.time_s *= factor;
  finish.cost *= factor;
}

/// Returns the share by which the model may misjudge one design's step against another's. On the same GPUs the two
/// share most of their error, and nearly all of it if they are nearly equal.
double error_between(const Entrant& chosen, const Entrant& rival) {
  if (rival.gpus != chosen.gpus || std::isnan(rival.expected_error)) return chosen.expected_error;
  return std::min(close_share, std::abs((rival.healthy_step_s / chosen.healthy_step_s) - 1));
}

std::vector<Case> cases_of_step(const Field& field, std::uint32_t chosen) {
  const double error = field.entrants()[chosen].expected_error;
  if (std::isnan(error)) return {};
  const auto all = [&](const char* side, const char* word, double sign) {
    return Case{"expected_error", side,
                fmt::format("every step is {} by its expected error (here {:.0f}%)", word, 100 * error),
                [sign](const Entrant& entrant, Finish& finish) {
                  if (!std::isnan(entrant.expected_error)) stretch(finish, sign * entrant.expected_error);
                }};
  };
  std::vector<Case> cases{all("low", "shorter", -1), all("high", "longer", 1)};
  const Entrant& own = field.entrants()[chosen];
  const double most = std::ranges::max(
      each(field.runners(), [&](std::uint32_t point) { return error_between(own, field.entrants()[point]); }));
  if (most > Field::negligible) {
    cases.push_back(
        {"expected_error", "own",
         fmt::format("the other designs' steps are shorter by as much as the model may misjudge them against this one "
                     "(up to {})",
                     percent_text(most)),
         [&own](const Entrant& entrant, Finish& finish) { stretch(finish, -error_between(own, entrant)); }});
  }
  return cases;
}

}  // namespace

std::vector<WhatIf> test_choice(const Field& field, std::uint32_t chosen, const std::vector<Column>& inputs) {
  std::vector<WhatIf> what_ifs;
  for (std::size_t number = 0; number < inputs.size(); ++number) {
    for (const Case& supposed : cases_of_input(field.finishes(chosen), number, inputs[number]))
      what_ifs.push_back(try_case(field, chosen, supposed));
  }
  for (const Case& supposed : cases_of_step(field, chosen)) what_ifs.push_back(try_case(field, chosen, supposed));
  return what_ifs;
}

}  // namespace lightcone
