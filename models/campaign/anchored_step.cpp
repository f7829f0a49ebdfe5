#include "campaign/anchored_step.hpp"

#include <algorithm>
#include <cmath>

namespace lightcone {
namespace {

/// The share of the healthy step by which a state may differ from its anchor.
constexpr double reach = 0.003;
/// Anchors that are kept for the states that are out of reach.
constexpr double reserve = 64;
/// Free from the start: so many anchors, and this share of the ration.
constexpr double first_anchors = 4;
constexpr double first_share = 0.1;

bool concerns_only_compute(const SiteChanges& changes) {
  return changes.moved.empty() && std::ranges::all_of(changes.impairments, [](const Impairment& impairment) {
           return impairment.part.kind == PartKind::gpu;
         });
}

}  // namespace

AnchoredStep::AnchoredStep(StepModel& quick, Finer finer, const std::vector<Seconds>& healthy, Ration ration)
    : quick_(quick), finer_(std::move(finer)), ration_(ration) {
  for (const Seconds time : healthy) crews_.push_back({{time, time}, {time, time}, {time, time}, time});
}

Seconds AnchoredStep::step_time(std::uint32_t crew, const ClusterState& state, const SiteChanges& changes) {
  const Seconds quick = quick_.step_time(crew, state, changes);
  if (std::isinf(quick.count())) return quick;
  auto& [healthy, latest, shifted, last_quick] = crews_[crew];
  const auto distance = [&](const Anchor& anchor) { return std::chrono::abs(quick - anchor.quick); };
  const Anchor& nearer = distance(latest) < distance(healthy) ? latest : healthy;
  const Seconds tolerance = reach * healthy.fine;
  const bool is_shifted = distance(nearer) > tolerance && distance(shifted) <= tolerance;
  const bool far = distance(nearer) > tolerance && !is_shifted;

  // The quick model is exact for slow GPUs, but one that recovers may uncover what the network does.
  const bool by_compute = concerns_only_compute(changes);
  const bool trusted = quick > std::exchange(last_quick, quick) && by_compute &&
                       std::chrono::abs(nearer.fine - nearer.quick) <= tolerance;
  const double freed = first_anchors + (ration_.anchors * (first_share + (changes.until / ration_.time)));
  const double left = std::min<double>(ration_.anchors, freed) - spent_;
  if (left > reserve || (far && left >= 1 && !trusted)) {
    ++spent_;
    shifted = healthy;
    latest = {quick, finer_(crew, state)};
    return latest.fine;
  }

  const Anchor from = is_shifted ? shifted : nearer;
  const Seconds corrected = from.fine + (quick - from.quick);
  if (far && by_compute) shifted = {quick, corrected};
  return corrected;
}

}  // namespace lightcone
