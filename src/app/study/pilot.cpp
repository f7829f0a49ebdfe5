// Does once what a study does for a point, and times each piece.
#include "study/pilot.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <memory>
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

std::vector<Seconds> step_times_of(const Baseline& baseline) {
  std::vector<Seconds> times;
  for (const HealthyStep& step : baseline.steps()) times.push_back(step.time);
  return times;
}

/// A design's campaign with no audits, which may be cut short.
struct Trial {
  Trial(const DesignPoint& design, const Baseline& baseline, std::optional<Seconds> cut_at)
      : spec(spec_of(design, cut_at)),
        campaign(spec, design.groups, baseline.steps(), step_times_of(baseline), baseline.checkpoint_traffic()),
        recording(design, campaign) {}

  static CampaignSpec spec_of(const DesignPoint& design, std::optional<Seconds> cut_at) {
    CampaignSpec spec = design.campaign;
    spec.audited_replicas = 0;
    if (cut_at) spec.duration = cut_at;
    return spec;
  }

  Seconds time_replica(std::uint32_t replica) const {
    Stopwatch watch;
    recording.record(replica, campaign.run_replica(Team(), replica).value());
    return watch.lap();
  }

  CampaignSpec spec;
  Campaign campaign;
  Recording recording;
};

/// Times the first 64th and the first eighth of a replica, and goes on in a straight line to its end.
Seconds extrapolate_replica(const DesignPoint& design, const Baseline& baseline, Seconds duration) {
  constexpr double growth = 8;
  const Seconds shorter = Trial(design, baseline, duration / growth / growth).time_replica(0);
  const Seconds longer = Trial(design, baseline, duration / growth).time_replica(0);
  return longer + (growth * std::max(Seconds{}, longer - shorter));
}

Seconds mean_replica(const Trial& trial, std::uint32_t replicas, Seconds allowed) {
  Seconds spent{};
  std::uint32_t count = 0;
  while (count == 0 || (count < std::min(replicas, most_replicas_timed) && spent < allowed))
    spent += trial.time_replica(count++);
  return spent / count;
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

/// Adds the times of a replica and of the rare events, given those of the step.
void time_runs(const DesignPoint& design, const Baseline& baseline, const Trial& whole, std::uint32_t replicas,
               Seconds patience, Pilot& pilot) {
  Stopwatch watch;
  const std::vector<RareEventScript> scripts = script_rare_events(whole.campaign);
  pilot.header += watch.lap();
  const PointHeader& header = whole.recording.header();
  const auto figures = static_cast<double>(header.metrics.size() + header.time_budget.size() + header.causes.size());
  pilot.rare_figures = figures * static_cast<double>(scripts.size());

  double sites = 0;
  for (const SiteGroup& group : design.groups) sites += group.fabric.cluster().sites;
  const Seconds full_step = simulated_share * pilot.step / sites;
  const double faults = whole.campaign.hazards().faults_per_second() * pilot.duration.count();
  const Seconds limit = std::max(patience, pilot.step);
  if (!design.campaign.exact_steps) pilot.audit = full_step;
  // Even a small part of a replica would take too long if it has a full step for each fault.
  if (design.campaign.exact_steps && faults * full_step > limit) {
    pilot.replica = faults * full_step;
    pilot.header += 2 * static_cast<double>(scripts.size()) * full_step;
    return;
  }
  pilot.header += time_rare_events(whole.campaign, scripts);
  pilot.replica = extrapolate_replica(design, baseline, pilot.duration);
  if (pilot.replica < limit) pilot.replica = mean_replica(whole, replicas, replicas_share * patience);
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
  price_design(*design);
  pilot.header = watch.lap();

  const PointHeader& header = whole.recording.header();
  pilot.duration = whole.campaign.timetable().planned_duration;
  pilot.numbers = static_cast<double>(header.metrics.size() + header.time_budget.size() + (2 * header.causes.size())) +
                  (static_cast<double>(header.series.size()) * pilot.duration.count() / header.series_interval_s);
  time_runs(*design, baseline, whole, plan.spec().replicas, patience, pilot);
  if (plan.has_uncertain_inputs()) {
    const bool shares_step =
        Baseline::key_of(DesignPoint(plan.document(point, plan.inputs(point, 0)))) == Baseline::key_of(*design);
    pilot.replica += pilot.opening + (shares_step ? Seconds{} : pilot.step);
  }
  return pilot;
}

}  // namespace lightcone
