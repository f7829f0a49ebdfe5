// Decides after each change whether to ask the finer timer, or to correct the quick time by an anchor.

#include "step/corrected_step.hpp"

#include <algorithm>
#include <cmath>

namespace lightcone {
namespace {

/// A state is near an anchor if their quick times differ by at most this share of the healthy step.
constexpr double near_share = 0.003;
/// Once the quick timer has been checked on this many far states, up to `widest` times that share counts as near, if
/// its errors on them allow. Errors larger than the distance itself narrow it at once, by up to the same factor.
constexpr std::uint32_t fewest_checks = 4;
constexpr double widest = 4;
/// The quick timer has failed once it has missed by more than this share of the step.
constexpr double failing_share = 0.005;
/// This share of the available evaluations, and at least this many, are kept for states that are far from every anchor.
constexpr double reserved_share = 0.875;
constexpr double reserve = 256;
/// This many evaluations, and this share of the budget besides, are available from the start.
constexpr double first_evaluations = 4;
constexpr double first_share = 0.1;

bool concerns_only_compute(const SiteChange& change) {
  return change.moves.empty() && std::ranges::all_of(change.impairments, [](const ImpairmentChange& one) {
           return one.impairment.part.kind == PartKind::gpu;
         });
}

bool has_lost_path(const SiteTimes& times) { return std::isinf(std::ranges::max(times).count()); }

/// Returns the largest difference between two states' times, among the site shards that have their paths in `one`.
Seconds distance(const SiteTimes& one, const SiteTimes& other) {
  Seconds largest{};
  for (std::size_t index = 0; index < one.size(); ++index) {
    if (!std::isinf(one[index].count())) largest = std::max(largest, std::chrono::abs(one[index] - other[index]));
  }
  return largest;
}

}  // namespace

CorrectedStep::CorrectedStep(StepTimer& quick, Finer finer, const Cluster& cluster, const std::vector<Seconds>& healthy,
                             Budget budget)
    : quick_(quick), finer_(std::move(finer)), cluster_(cluster), budget_(budget), times_(healthy) {
  for (std::uint32_t site = 0; site < cluster.sites; ++site) {
    const SiteTimes times = times_in_site(site, cluster, healthy);
    sites_.push_back({{times, times}, {times, times}, {times, times}, times});
  }
}

void CorrectedStep::apply(const SiteChange& change) {
  quick_.apply(change);
  std::uint32_t site_shard = change.site * cluster_.workers_per_site;
  for (const Seconds corrected : correct(change, quick_.times_in(change.site, cluster_)))
    times_[site_shard++] = corrected;
}

SiteTimes CorrectedStep::shifted(const Anchor& anchor, const SiteTimes& quick) {
  SiteTimes times = anchor.fine;
  for (std::size_t index = 0; index < quick.size(); ++index) times[index] += quick[index] - anchor.quick[index];
  return times;
}

SiteTimes CorrectedStep::interpolated(const Anchor& from, const Anchor& to, const SiteTimes& quick) {
  SiteTimes times = shifted(from, quick);
  const SiteTimes others = shifted(to, quick);
  for (std::size_t index = 0; index < quick.size(); ++index) {
    const Seconds whole = to.quick[index] - from.quick[index];
    if (whole == Seconds{} || std::isinf(quick[index].count())) continue;
    times[index] += (others[index] - times[index]) * std::clamp((quick[index] - from.quick[index]) / whole, 0.0, 1.0);
  }
  return times;
}

double CorrectedStep::expected_error() const {
  return std::clamp(worst_error_, checks_ < fewest_checks ? 1 : 1 / widest, widest);
}

void CorrectedStep::note_miss(double miss, double gap) {
  worst_miss_ = std::max(worst_miss_, miss);
  if (gap <= near_share) return;
  ++checks_;
  // What a long way has missed may all be missed on a short part of it.
  worst_error_ = std::max(worst_error_, miss / std::min(gap, widest * near_share));
}

bool CorrectedStep::can_ask(Seconds now, bool in_doubt) const {
  const double evaluations = budget_.evaluations;
  const double available =
      std::min(evaluations, first_evaluations + (evaluations * (first_share + (now / budget_.time))));
  const double left = available - spent_;
  return left > std::max(reserve, reserved_share * available) || (in_doubt && left >= 1);
}

SiteTimes CorrectedStep::correct(const SiteChange& change, const SiteTimes& quick) {
  if (std::isinf(std::ranges::min(quick).count())) return quick;
  auto& [healthy, latest, slow_gpus, last_quick] = sites_[change.site];
  const Anchor& nearer = distance(quick, latest.quick) < distance(quick, healthy.quick) ? latest : healthy;
  const Seconds gap = distance(quick, nearer.quick);
  const Seconds tolerance = near_share * std::ranges::max(healthy.fine);
  const bool is_near = gap * expected_error() <= tolerance;
  const bool is_near_slow_gpus =
      !is_near && distance(quick, slow_gpus.quick) * std::max(1.0, expected_error()) <= tolerance;
  const bool far = !is_near && !is_near_slow_gpus;

  // The quick timer is trusted when GPUs only slow down and both timers agree at the nearer anchor. It is not trusted
  // when a GPU recovers, since that may reveal a delay in the network.
  const bool by_compute = concerns_only_compute(change);
  const bool is_slower = quick != last_quick && std::ranges::equal(quick, last_quick, std::greater_equal());
  const bool trusted = is_slower && by_compute && distance(nearer.fine, nearer.quick) <= tolerance;
  last_quick = quick;
  // A state in which a site shard has lost a path says nothing about that site shard in other states.
  const bool may_anchor = !has_lost_path(quick);
  const bool is_doubtful = far && !trusted;
  // A quick timer that has failed may also overlook a change of the network altogether, so near states are in doubt
  // too.
  const bool has_failed = !budget_.is_a_limit && worst_miss_ > failing_share;
  if (can_ask(change.at, is_doubtful || (has_failed && !by_compute)) || (has_failed && is_doubtful)) {
    ++spent_;
    SiteTimes fine = finer_(change.site);
    if (!may_anchor) return fine;
    const Seconds step = std::ranges::max(healthy.fine);
    if (!by_compute) note_miss(distance(fine, shifted(nearer, quick)) / step, gap / step);
    slow_gpus = healthy;
    latest = {quick, fine};
    return fine;
  }

  if (is_near_slow_gpus) return shifted(slow_gpus, quick);
  if (is_near || !by_compute) return interpolated(healthy, latest, quick);
  SiteTimes corrected = shifted(nearer, quick);
  if (may_anchor) slow_gpus = {quick, corrected};
  return corrected;
}

}  // namespace lightcone
