// Compares the designs of a decision, on the replicas that each has run so far.

#include "study/decision/field.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <cmath>
#include <functional>
#include <utility>

#include "study/rare_changes.hpp"

namespace lightcone {
namespace {

using boost::math::binomial;

double Finish::* figure_of(Objective objective) {
  return objective == Objective::time ? &Finish::time_s : &Finish::cost;
}

std::vector<double> figures_of(std::span<const Finish> finishes, double Finish::* figure) {
  std::vector<double> figures;
  figures.reserve(finishes.size());
  for (const Finish& finish : finishes) figures.push_back(finish.*figure);
  return figures;
}

}  // namespace

Estimate OnTimeRecord::interval() const {
  return {chance(), binomial::find_lower_bound_on_p(tried, met, usual_tail),
          binomial::find_upper_bound_on_p(tried, met, usual_tail)};
}

double OnTimeRecord::odds_of_as_good(double truth) const {
  return met == 0 ? 1 : cdf(complement(binomial(tried, truth), met - 1));
}

double OnTimeRecord::odds_of_as_bad(double truth) const { return cdf(binomial(tried, truth), met); }

Field::Field(const DecisionSpec& spec, const std::vector<Entrant>& entrants, std::vector<std::uint32_t> counts)
    : spec_(spec), entrants_(entrants), counts_(std::move(counts)), records_(counts_.size()) {
  const double deadline = spec.deadline.value_or(Seconds::max()).count();
  for (std::uint32_t point = 0; point < counts_.size(); ++point) {
    for (const Finish& finish : finishes(point)) {
      if (!std::isnan(finish.time_s)) ++records_[point].tried;
      if (finish.reached && finish.time_s <= deadline) ++records_[point].met;
    }
    if (records_[point].tried > 0) runners_.push_back(point);
  }
}

std::span<const Finish> Field::finishes(std::uint32_t point) const {
  return std::span(entrants_[point].finishes).first(counts_[point]);
}

double Field::mean(std::uint32_t point, double Finish::* figure) const {
  return average(figures_of(finishes(point), figure));
}

double Field::finish_time(std::uint32_t point, double share) const {
  std::vector<double> times;
  for (const Finish& finish : finishes(point)) times.push_back(finish.reached ? finish.time_s : INFINITY);
  std::ranges::sort(times);
  const double position = share * static_cast<double>(times.size() - 1);
  const double above = times[static_cast<std::size_t>(std::ceil(position))];
  if (std::isinf(above)) return above;
  return std::lerp(times[static_cast<std::size_t>(position)], above, position - std::floor(position));
}

Field Field::first(std::uint32_t replicas) const {
  std::vector<std::uint32_t> counts = counts_;
  for (std::uint32_t& count : counts) count = std::min(count, replicas);
  return {spec_, entrants_, std::move(counts)};
}

Estimate Field::excess(std::uint32_t point, std::uint32_t other, double tail) const {
  if (spec_.minimise != Objective::capital) return paired_excess(point, other, spec_.minimise, tail);
  const double ours = entrants_[point].capital;
  const double theirs = entrants_[other].capital;
  const double share = ours == theirs ? 0 : (ours - theirs) / theirs;
  return {share, share, share};
}

std::vector<double> Field::differences(std::uint32_t point, std::uint32_t other, Objective objective) const {
  const std::size_t shared = std::min(counts_[point], counts_[other]);
  std::vector<double> ours = figures_of(finishes(point).first(shared), figure_of(objective));
  std::ranges::transform(ours, figures_of(finishes(other), figure_of(objective)), ours.begin(), std::minus());
  return ours;
}

Estimate Field::paired_excess(std::uint32_t point, std::uint32_t other, Objective objective, double tail) const {
  const std::string metric = objective == Objective::time ? "duration_s" : "cost";
  const std::vector<double> samples = differences(point, other, objective);
  const double base = average(figures_of(finishes(other).first(samples.size()), figure_of(objective)));
  const std::vector<RareChange> rare = RareChanges(entrants_[point].rare_events, metric, base + average(samples))
                                           .less({entrants_[other].rare_events, metric, base});
  const Estimate difference = mean_of(samples, {.rare = rare}, tail);
  if (base == 0) return difference;
  return {difference.value / base, difference.low / base, difference.high / base};
}

std::optional<std::uint32_t> Field::best(std::optional<std::uint32_t> except) const {
  const auto beats = [&](std::uint32_t point, std::uint32_t other) {
    const double more = excess(point, other).value;
    return more < 0 || (more == 0 && paired_excess(point, other, Objective::cost, usual_tail).value < 0);
  };
  std::optional<std::uint32_t> best;
  for (const std::uint32_t point : runners_) {
    if (point != except && seems_on_time(point) && (!best || beats(point, *best))) best = point;
  }
  return best;
}

}  // namespace lightcone
