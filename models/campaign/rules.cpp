#include "campaign/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "campaign/stop_rate.hpp"

namespace lightcone {
namespace {

constexpr double usual_bins = 200;
/// Without a duration, a run to a target is given up after this many times its length without faults.
constexpr double patience = 20;

std::optional<double> target_of(const CampaignSpec& spec, std::span<const Stake> stakes, const SyncPlan& sync) {
  if (!spec.steps && !spec.tokens) return std::nullopt;
  const double steps = spec.tokens ? *spec.tokens / tokens_per_step(stakes) : *spec.steps;
  constexpr double rounding = 1e-14;
  return std::ceil(steps * (1 + sync.extra_tokens().value_or(0)) * (1 - rounding));
}

/// How often a second each crew of each group rolls back.
std::vector<double> stop_rates(const CampaignSpec& spec, std::span<const Stake> stakes, const Hazards& hazards) {
  std::vector<double> rates(stakes.size());
  for (std::size_t group = 0; spec.checkpoint.wants_optimal() && group < stakes.size(); ++group) {
    rates[group] = stops_per_second(stakes[group].group.fabric, stakes[group].job, hazards.of(group), spec.recovery,
                                    spec.horizon());
  }
  return rates;
}

}  // namespace

double tokens_per_step(std::span<const Stake> stakes) {
  double tokens = 0;
  for (const Stake& stake : stakes) tokens += stake.job.model.value().tokens_per_step;
  return tokens;
}

std::vector<Crew> crews_of(std::span<const Stake> stakes) {
  std::vector<Crew> crews;
  for (std::uint32_t group = 0; const auto& [sites, job, step] : stakes) {
    for (std::uint32_t number = 0; number < job.workers; ++number) {
      crews.push_back({group, number, sites.first_site + sites.fabric.cluster().site_of_worker(number),
                       1.0 * job.gpus / job.workers, step});
    }
    ++group;
  }
  return crews;
}

CheckpointPolicy plan_checkpoints(const CampaignSpec& spec, std::span<const Stake> stakes,
                                  std::span<const Crew> crews) {
  const std::optional<ModelFacts>& model = stakes[crews[0].group].job.model;
  CheckpointSpec::Writers writers{model ? std::optional(model->state) : std::nullopt, 0, 0, 0};
  for (const Crew& crew : crews) {
    const double share = 1.0 / stakes[crew.group].group.fabric.cluster().workers_per_site;
    writers.sites += share;
    writers.nodes += share * stakes[crew.group].job.nodes_per_site;
    writers.gpus += crew.gpus;
  }
  return spec.checkpoint.resolve(writers);
}

std::vector<WorkerPlan> plan_workers(const CampaignSpec& spec, std::span<const Stake> stakes, const Hazards& hazards,
                                     const SyncPlan& sync) {
  const std::vector<Crew> all = crews_of(stakes);
  const std::vector<double> stops_by_group = stop_rates(spec, stakes, hazards);
  const std::size_t each = sync.method().inner_steps ? 1 : all.size();
  std::vector<WorkerPlan> workers;
  for (std::size_t first = 0; first < all.size(); first += each) {
    const std::span crews = std::span(all).subspan(first, each);
    Rules rules{std::ranges::max(crews, {}, &Crew::healthy_step).healthy_step,
                plan_checkpoints(spec, stakes, crews),
                spec.recovery,
                sync.method(),
                {},
                target_of(spec, stakes, sync)};
    double gpus = 0;
    double stops = 0;
    double batch_share = 0;
    for (const Crew& crew : crews) {
      const Job& job = stakes[crew.group].job;
      gpus += crew.gpus;
      stops += stops_by_group[crew.group];
      batch_share += job.model ? job.model->tokens_per_step / job.workers / tokens_per_step(stakes) : 1.0 / size32(all);
    }
    rules.restart = spec.recovery.restart_time(gpus);
    if (spec.checkpoint.wants_optimal()) {
      rules.checkpoint.interval =
          std::max(rules.healthy_step,
                   optimal_interval(rules.checkpoint.pause, stops, spec.duration.value_or(longest_campaign)));
    }
    if (rules.healthy_step < std::chrono::microseconds(1))
      spec.scenario.table("job").refuse("a step must take at least 1 us");
    workers.push_back({std::move(rules), {crews.begin(), crews.end()}, batch_share});
  }
  return workers;
}

Timetable plan_time(const CampaignSpec& spec, const Rules& slowest, const SyncPlan& sync) {
  const Seconds limit = spec.duration.value_or(longest_campaign);
  Timetable times{slowest.target_steps, limit, limit, {}};
  const CheckpointPolicy& checkpoint = slowest.checkpoint;
  if (times.target_steps) {
    const Seconds step = slowest.healthy_step + sync.exposed(slowest.healthy_step);
    const Seconds undisturbed =
        *times.target_steps * (step + (step * (checkpoint.pause / std::max(checkpoint.interval, step))));
    times.planned_duration = std::min(limit, undisturbed);
    if (!spec.duration)
      times.time_limit = std::clamp<Seconds>(patience * undisturbed, std::chrono::days(30), longest_campaign);
  }
  const SyncMethod& method = slowest.sync;
  const double pauses = times.planned_duration / std::max(slowest.healthy_step, checkpoint.interval);
  const double syncs =
      method.inner_steps ? times.planned_duration / slowest.healthy_step * method.fragments / *method.inner_steps : 0;
  if (pauses + syncs > most_events) {
    spec.scenario.table(pauses > syncs ? "checkpoint" : "scale_across")
        .refuse(fmt::format("makes {:.2g} checkpoints and syncs a replica, and the limit is {:g}", pauses + syncs,
                            most_events));
  }
  const Seconds usual_bin = std::max(times.planned_duration / usual_bins, times.time_limit / most_bins);
  times.series_interval = spec.series_interval.value_or(std::chrono::ceil<Nanoseconds>(usual_bin));
  return times;
}

}  // namespace lightcone
