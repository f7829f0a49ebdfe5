// Makes the third pass of a search: simulates the shortlist's layouts, until no other can be faster.
#include "design/layout/layout_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "flow/flow_model.hpp"
#include "lightcone/error.hpp"

namespace lightcone {
namespace {

// Within `thorough_work`, a search simulates every layout whose bound leaves it a chance. Within `most_work`, it still
// simulates those that it expects to gain `least_gain`.
constexpr Seconds thorough_work{4};
constexpr Seconds most_work{15};
constexpr double least_gain = 0.003;
/// A whole step takes about this many times as long as its lone pipeline, if little goes wrong.
constexpr double usual_ratio = 1.05;
/// A step that alone takes more than `most_work` has so much traffic that meets that it is expected to lose this much
/// more.
constexpr double costly_handicap = 1.03;

constexpr std::size_t first_shortlist = 8;
/// The simulation counts in picoseconds, and so differs from an exact bound by up to this share.
constexpr double rounding = 1e-9;

/// Layouts of one family send the same traffic along the same paths.
auto family_of(const Layout& layout) { return std::tuple(layout.degrees, layout.zero_stage); }

}  // namespace

LayoutSearch::LayoutSearch(Team team, LayoutSpace space, const LayoutSite& site, SearchOptions options)
    : team_(std::move(team)),
      space_(std::move(space)),
      site_(site),
      options_(std::move(options)),
      degrees_(bound_degrees(space_, site)) {}

std::optional<Seconds> LayoutSearch::estimate() const {
  const Shortlist best =
      make_shortlist(team_, space_, site_, degrees_.possible, {.size = 1, .most_work = thorough_work / 4});
  return best.candidates.empty() ? std::nullopt : std::optional(best.candidates[0].step.likely);
}

void LayoutSearch::show(std::string_view doing) const {
  if (!options_.progress) return;
  const std::string best =
      ranking_.empty() ? "" : fmt::format("; the best step so far takes {}", to_text(ranking_[0].step));
  options_.progress(fmt::format("Searching {} layouts: {}{}", with_commas(considered()), doing, best));
}

void LayoutSearch::renew_shortlist(std::size_t size, Seconds ceiling) {
  ShortlistRequest request{.size = size, .ceiling = ceiling, .most_work = thorough_work};
  for (const auto& [layout, ratio] : tried_) request.left_out.insert(layout);
  request.progress = [&](std::size_t tried) { show(fmt::format("{} trials of their degrees", with_commas(tried))); };
  shortlist_ = make_shortlist(team_, space_, site_, degrees_.possible, request);
  shortlist_size_ = size;
  work_ += shortlist_->tally.work;
}

/// A candidate whose family has not been tried gets the most hopeful correction. A large one is more likely
/// the fault of the layouts that were tried than of all.
Seconds LayoutSearch::expected_step(const Candidate& candidate) const {
  // The slowest of many GPUs is some three deviations slower than the mean.
  const double spread = 3 * space_.base.stragglers.spread;
  std::optional<double> of_any;
  std::optional<double> of_family;
  for (const auto& [layout, ratio] : tried_) {
    of_any = std::min(of_any.value_or(ratio), ratio);
    if (family_of(layout) == family_of(candidate.layout)) of_family = std::min(of_family.value_or(ratio), ratio);
  }
  const double handicap = candidate.work > most_work ? costly_handicap : 1;
  return candidate.step.likely * handicap * of_family.value_or(std::min(of_any.value_or(1), usual_ratio + spread));
}

void LayoutSearch::simulate(const Candidate& candidate) {
  show(fmt::format("simulating step {}", tried_.size() + 1));
  work_ += candidate.work;
  const TrainingSpec spec = space_.job_under(candidate.layout);
  const LayoutSite::Fabrics fabrics = site_.fabrics(spec.gpus());
  const Fabric& fabric = fabrics.real->fabric;
  const Job job = site_.place(spec, fabric);
  const Seconds step = options_.simulate ? options_.simulate({site_.group(), candidate.layout, spec, job, fabric})
                                         : simulate_flows(team_, job.step, fabric, job.placement, {}).duration;
  tried_[candidate.layout] = step / candidate.step.likely;
  const SimulatedLayout result{candidate.layout, step, job.model.value().memory.total()};
  ranking_.insert(std::ranges::upper_bound(ranking_, step, {}, &SimulatedLayout::step), result);
}

void LayoutSearch::find(std::size_t count, std::size_t least_count) {
  if (!shortlist_) renew_shortlist(first_shortlist, no_bound);
  for (bool is_new = false;;) {
    const Seconds ceiling = ranking_.size() < count ? no_bound : ranking_[count - 1].step * (1 - rounding);
    const bool must = ranking_.size() < least_count;
    std::vector<Candidate>& candidates = shortlist_->candidates;
    const auto promise = [&](const Candidate& one) { return one.step.least < ceiling ? expected_step(one) : no_bound; };
    const auto next = std::ranges::min_element(candidates, {}, promise);
    if (next == candidates.end() || promise(*next) == no_bound) {
      if (is_new || shortlist_->tally.floor >= ceiling || (!must && work_ > thorough_work)) break;
      renew_shortlist(std::max(2 * shortlist_size_, count), ceiling);
      is_new = true;
      continue;
    }
    const Seconds work = work_ + next->work;
    const bool may_gain = ranking_.empty() || promise(*next) < ranking_[0].step * (1 - least_gain);
    if (!must && work > (may_gain ? most_work : thorough_work)) break;
    const Candidate chosen = *next;
    candidates.erase(next);
    simulate(chosen);
    is_new = false;
  }
  if (ranking_.empty()) refuse();
}

std::vector<std::pair<Seconds, Layout>> LayoutSearch::next_best() const {
  std::vector<std::pair<Seconds, Layout>> next;
  for (const Candidate& candidate : shortlist_.value().candidates)
    next.emplace_back(expected_step(candidate), candidate.layout);
  std::ranges::stable_sort(next, {}, &std::pair<Seconds, Layout>::first);
  return next;
}

Seconds LayoutSearch::floor() const {
  Seconds least = shortlist_.value().tally.floor;
  for (const Candidate& candidate : shortlist_->candidates) least = std::min(least, candidate.step.least);
  return least / (1 - (2 * rounding));
}

RuledOut LayoutSearch::ruled_out() const {
  RuledOut all = degrees_.ruled_out;
  all += shortlist_.value().tally.ruled_out;
  return all;
}

void LayoutSearch::refuse() const {
  const RuledOut out = ruled_out();
  const Value blamed = site_.job_keys().need("model");
  const std::string counts = fmt::format(
      "of {} layouts, {} need more than the {} GPUs that the job may have, or than its placement or power cap "
      "allows, and {} do not divide",
      with_commas(considered()), with_commas(out.gpus), with_commas(space_.most_gpus), with_commas(out.divisibility));
  if (out.memory > 0) {
    blamed.refuse(fmt::format(
        "no layout fits memory: {}. The other {} need at least {} on a GPU that has {}. Use more nodes, or set more "
        "keys to \"auto\"",
        counts, with_commas(out.memory), to_text(shortlist_->tally.least_memory), to_text(site_.cluster().gpu.memory)));
  }
  // The reason for one layout shows which of the keys that are not free stands in the way.
  Layout example = space_.first();
  if (!degrees_.possible.empty()) example.degrees = degrees_.possible.front().degrees;
  const TrainingSpec spec = space_.job_under(example);
  std::string why;
  try {
    site_.place(spec, site_.fabrics(std::min(spec.gpus(), site_.most_gpus())).real->fabric);
  } catch (const InputError& error) {
    why = fmt::format(". For example, with {}: {}", to_text(settings_of(spec, space_.free)), error.reason());
  }
  blamed.refuse(fmt::format("no layout is possible: {}{}", counts, why));
}

}  // namespace lightcone
