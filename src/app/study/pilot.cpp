// Does once what a study does for a point, and times each piece.
#include "study/pilot.hpp"

#include <algorithm>
#include <ctime>
#include <memory>
#include <optional>
#include <utility>

#include "campaign/faults/rare_events.hpp"
#include "study/baseline.hpp"
#include "study/priced_design.hpp"
#include "study/recording.hpp"
#include "study/step_json.hpp"

namespace lightcone {
namespace {

/// Simulating the step takes about this share of the time that a baseline needs.
constexpr double simulated_share = 0.5;
/// Replicas differ, so up to this many are timed, while they take less than this share of the patience.
constexpr std::uint32_t most_replicas_timed = 16;
constexpr double replicas_share = 0.15;
constexpr std::size_t most_rare_events_timed = 3;

/// Measures processor time in laps.
class Stopwatch {
 public:
  Seconds lap() {
    const Seconds now = processor_time();
    return now - std::exchange(start_, now);
  }

 private:
  Seconds start_ = processor_time();
};

/// A design's campaign with no audits, which may be cut short.
struct Trial {
  Trial(const DesignPoint& design, const Baseline& baseline, std::optional<Seconds> cut_at)
      : spec(spec_of(design, cut_at)),
        campaign(spec, design.groups, baseline.steps(), baseline.step_times(), baseline.checkpoint_traffic()) {}

  static CampaignSpec spec_of(const DesignPoint& design, std::optional<Seconds> cut_at) {
    CampaignSpec spec = design.campaign;
    spec.audited_replicas = 0;
    if (cut_at) spec.duration = cut_at;
    return spec;
  }

  CampaignSpec spec;
  Campaign campaign;
};

/// Returns the mean time of the first replica, and of as many of the next as begin within the time `allowed`.
Seconds time_replicas(const Campaign& campaign, std::uint32_t replicas = 1, Seconds allowed = {}) {
  const Seconds start = processor_time();
  std::uint32_t count = 0;
  while (count == 0 || (count < replicas && processor_time() < start + allowed)) campaign.run_replica(Team(), count++);
  return (processor_time() - start) / count;
}

/// Times the first 64th and the first eighth of a replica, and goes on in a straight line to its end.
Seconds extrapolate_replica(const DesignPoint& design, const Baseline& baseline, Seconds duration) {
  constexpr double growth = 8;
  const Seconds shorter = time_replicas(Trial(design, baseline, duration / growth / growth).campaign);
  const Seconds longer = time_replicas(Trial(design, baseline, duration / growth).campaign);
  return longer + (growth * std::max(Seconds{}, longer - shorter));
}

/// Returns the time that all the rare events take, judged by a few of them.
Seconds time_rare_events(const Campaign& campaign, const std::vector<RareEventScript>& scripts) {
  const std::size_t count = std::min(scripts.size(), most_rare_events_timed);
  if (count == 0) return {};
  Stopwatch watch;
  for (std::size_t sample = 0; sample < count; ++sample)
    run_rare_event(campaign, scripts[((2 * sample) + 1) * scripts.size() / (2 * count)], Team());
  return watch.lap() * (static_cast<double>(scripts.size()) / static_cast<double>(count));
}

void explain_slowest_step(const DesignPoint& design, const Baseline& baseline) {
  const auto slowest = std::ranges::max_element(baseline.steps(), {}, &HealthyStep::time);
  if (slowest->job.has_traffic())
    explain_healthy_step(Team(), design.groups[slowest - baseline.steps().begin()], *slowest, slowest->time);
}

/// Adds the times of a replica, of its audit and of the rare events, given that of the step.
void time_runs(const DesignPoint& design, const Baseline& baseline, const Campaign& campaign,
               const std::vector<RareEventScript>& scripts, Seconds patience, Pilot& pilot) {
  double sites = 0;
  for (const SiteGroup& group : design.groups) sites += group.fabric.cluster().sites;
  const Seconds full_step = simulated_share * pilot.step / sites;
  const double faults = campaign.hazards().faults_per_second() * pilot.duration.count();
  const Seconds limit = std::max(patience, pilot.step);
  if (!design.campaign.exact_steps) pilot.audit = full_step;
  // Even a small part of a replica would take too long if it has a full step for each fault.
  if (design.campaign.exact_steps && faults * full_step > limit) {
    pilot.replica = faults * full_step;
    pilot.header += 2 * static_cast<double>(scripts.size()) * full_step;
    return;
  }
  pilot.header += time_rare_events(campaign, scripts);
  pilot.replica = extrapolate_replica(design, baseline, pilot.duration);
  if (pilot.replica < limit) pilot.replica = time_replicas(campaign, most_replicas_timed, replicas_share * patience);
}

void count_numbers(const PointHeader& header, std::size_t rare_events, Pilot& pilot) {
  const auto figures = static_cast<double>(header.metrics.size() + header.time_budget.size() + header.causes.size());
  const double bins = pilot.duration.count() / header.series_interval_s;
  pilot.numbers =
      figures + static_cast<double>(header.causes.size()) + (static_cast<double>(header.series.size()) * bins);
  pilot.rare_figures = figures * static_cast<double>(rare_events);
}

}  // namespace

Seconds processor_time() { return Seconds{static_cast<double>(std::clock()) / CLOCKS_PER_SEC}; }

Pilot run_pilot(const Plan& plan, std::uint32_t point, Seconds patience) {
  Pilot pilot;
  Stopwatch watch;
  const auto design = std::make_shared<const DesignPoint>(plan.document(point, plan.median_inputs()));
  pilot.opening = watch.lap();
  const Baseline baseline(Team(), design, true);
  pilot.step = watch.lap();
  explain_slowest_step(*design, baseline);
  pilot.explanation = watch.lap();
  const Trial whole(*design, baseline, std::nullopt);
  pilot.opening += watch.lap();
  const Recording recording(*design, whole.campaign, price_design(*design).costs, plan.has_uncertain_inputs());
  const std::vector<RareEventScript> scripts = script_rare_events(whole.campaign);
  pilot.header = watch.lap();

  pilot.duration = whole.campaign.timetable().planned_duration;
  count_numbers(recording.header(), scripts.size(), pilot);
  time_runs(*design, baseline, whole.campaign, scripts, patience, pilot);
  if (plan.has_uncertain_inputs()) {
    const bool shares_step =
        Baseline::key_of(DesignPoint(plan.document(point, plan.inputs(point, 0)))) == Baseline::key_of(*design);
    pilot.replica += pilot.opening + (shares_step ? Seconds{} : pilot.step);
  }
  return pilot;
}

}  // namespace lightcone
