#include "campaign/anchored_step.hpp"

#include <algorithm>
#include <cmath>

namespace lightcone {
namespace {

/// The share of the healthy step by which a state may differ from its anchor.
constexpr double reach = 0.003;
/// Anchors that are kept for the states that are out of reach.
constexpr double reserve = 64;

bool concerns_only_compute(const SiteChanges& changes) {
  return changes.moved.empty() && std::ranges::all_of(changes.impairments, [](const Impairment& impairment) {
           return impairment.part.kind == PartKind::gpu;
         });
}

}  // namespace

AnchoredStep::AnchoredStep(StepModel& quick, Finer finer, const std::vector<Seconds>& healthy, Ration ration)
    : quick_(quick), finer_(std::move(finer)), ration_(ration) {
  for (const Seconds time : healthy) sites_.push_back({{time, time}, {time, time}});
}

Seconds AnchoredStep::step_time(std::uint32_t site, const ClusterState& state, const SiteChanges& changes) {
  const Seconds quick = quick_.step_time(site, state, changes);
  if (std::isinf(quick.count())) return quick;
  auto& [healthy, latest] = sites_[site];
  const auto distance = [&](const Anchor& anchor) { return std::chrono::abs(quick - anchor.quick); };
  const Anchor& nearer = distance(latest) < distance(healthy) ? latest : healthy;
  const bool far = distance(nearer) > reach * healthy.fine;
  const double freed = 4 + (ration_.anchors * (0.1 + (changes.until / ration_.time)));
  const double left = std::min<double>(ration_.anchors, freed) - spent_;
  if (left > reserve || (far && left >= 1 && !concerns_only_compute(changes))) {
    ++spent_;
    latest = {quick, finer_(site, state)};
    return latest.fine;
  }
  const Seconds corrected = nearer.fine + (quick - nearer.quick);
  if (far && concerns_only_compute(changes)) latest = {quick, corrected};
  return corrected;
}

}  // namespace lightcone
