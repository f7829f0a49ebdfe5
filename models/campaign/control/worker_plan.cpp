// Works out the plan of each worker from the scenario and the healthy step.
#include "campaign/control/worker_plan.hpp"

#include <algorithm>
#include <cmath>

#include "campaign/control/checkpoint_traffic.hpp"
#include "campaign/control/optimal_interval.hpp"

namespace lightcone {
namespace {

std::optional<double> target_of(const CampaignSpec& spec, std::span<const PlacedJob> placed_jobs,
                                const SyncPlan& sync) {
  if (!spec.steps && !spec.tokens) return std::nullopt;
  const double steps = spec.tokens ? *spec.tokens / tokens_per_step(placed_jobs) : *spec.steps;
  constexpr double rounding = 1e-14;
  return std::ceil(steps * (1 + sync.extra_tokens().value_or(0)) * (1 - rounding));
}

/// Returns a policy with the times that the network allows. A checkpoint is done when its slowest site is.
CheckpointPolicy with_traffic(const CheckpointPolicy& policy, std::span<const SiteShard> site_shards,
                              const CheckpointTraffic& traffic) {
  CheckpointPolicy timed = policy;
  for (std::uint32_t group = site_shards.front().group; group <= site_shards.back().group; ++group) {
    for (std::size_t index = 0; const CheckpointTier& own : traffic.timed_tiers(group, policy)) {
      CheckpointTier& tier = timed.tiers[index++];
      for (const auto time : {&CheckpointTier::write, &CheckpointTier::idle_write, &CheckpointTier::load,
                              &CheckpointTier::delay, &CheckpointTier::node_time})
        tier.*time = std::max(tier.*time, own.*time);
    }
  }
  return timed;
}

WorkerConfig config_of(const CampaignSpec& spec, std::span<const PlacedJob> placed_jobs,
                       std::span<const SiteShard> site_shards, const SyncPlan& sync, const CheckpointTraffic& traffic) {
  double gpus = 0;
  for (const SiteShard& site_shard : site_shards) gpus += site_shard.gpus;
  WorkerConfig config{
      .healthy_step = std::ranges::max(site_shards, {}, &SiteShard::healthy_step).healthy_step,
      .checkpoint = with_traffic(plan_checkpoints(spec, placed_jobs, site_shards), site_shards, traffic),
      .recovery = spec.recovery,
      .sync = &sync.method(),
      .restart = spec.recovery.restart_time(gpus),
      .target_steps = target_of(spec, placed_jobs, sync)};
  if (config.healthy_step < std::chrono::microseconds(1))
    spec.scenario.table("job").refuse("a step must take at least 1 us");
  return config;
}

Seconds choose_interval(const CampaignSpec& spec, std::span<const PlacedJob> placed_jobs, const Hazards& hazards,
                        const SyncPlan& sync, const WorkerConfig& config) {
  const Seconds longest = spec.duration.value_or(longest_campaign);
  const Seconds recovery = spec.recovery.detect + config.restart;
  const StopRates rates = stop_rates(spec, placed_jobs, hazards, sync, horizon_of(spec, placed_jobs, sync), recovery);
  return std::max(config.healthy_step, optimal_interval(config, rates, sync.worker_sites().size(), recovery, longest));
}

/// Without a model to count tokens by, all site shards have equal shares.
double batch_share_of(std::span<const PlacedJob> placed_jobs, std::span<const SiteShard> site_shards,
                      std::size_t all_site_shards) {
  double share = 0;
  for (const SiteShard& site_shard : site_shards) {
    const Job& job = placed_jobs[site_shard.group].job;
    share += job.model ? job.model->tokens_per_step / job.workers / tokens_per_step(placed_jobs)
                       : 1 / static_cast<double>(all_site_shards);
  }
  return share;
}

}  // namespace

double tokens_per_step(std::span<const PlacedJob> placed_jobs) {
  double tokens = 0;
  for (const PlacedJob& placed_job : placed_jobs) tokens += placed_job.job.model.value().tokens_per_step;
  return tokens;
}

std::vector<SiteShard> site_shards_of(std::span<const PlacedJob> placed_jobs) {
  std::vector<SiteShard> site_shards;
  for (std::uint32_t group = 0; const auto& [sites, job, step] : placed_jobs) {
    for (std::uint32_t number = 0; number < job.workers; ++number) {
      site_shards.push_back({group, number, sites.first_site + sites.fabric.cluster().site_of_worker(number),
                             1.0 * job.gpus / job.workers, step});
    }
    ++group;
  }
  return site_shards;
}

CheckpointPolicy plan_checkpoints(const CampaignSpec& spec, std::span<const PlacedJob> placed_jobs,
                                  std::span<const SiteShard> site_shards) {
  const std::optional<ModelFacts>& model = placed_jobs[site_shards[0].group].job.model;
  CheckpointSpec::Writers writers{model ? std::optional(model->state) : std::nullopt, 0, 0, 0};
  for (const SiteShard& site_shard : site_shards) {
    const Allocation allocation = placed_jobs[site_shard.group].allocation();
    const double share = 1.0 / allocation.shards_per_site();
    writers.sites += share;
    writers.nodes += share * allocation.job_nodes_per_site();
    writers.gpus += site_shard.gpus;
  }
  return spec.checkpoint.resolve(writers);
}

double least_stop_rate(const WorkerPlan& worker, std::span<const PlacedJob> placed_jobs, const Hazards& hazards) {
  double rate = 0;
  for (const SiteShard& site_shard : worker.site_shards) {
    const SiteGroup& sites = placed_jobs[site_shard.group].group;
    const Cluster& cluster = sites.fabric.cluster();
    const FailureClocks& clocks = hazards.of(site_shard.group).clocks;
    for (std::uint32_t number = 0; sites.deliveries.empty() && number < clocks.causes().size(); ++number) {
      const Cause& cause = clocks.causes()[number];
      if (cause.capacities.front() > 0) continue;
      if (cause.part == PartKind::job) rate += clocks.faults_per_second(number) / cluster.workers();
      if (cause.part <= PartKind::node && !cause.nodes_share && !worker.config.recovery.elastic)
        rate += clocks.faults_per_second(number) * site_shard.gpus / cluster.gpus();
    }
  }
  return rate;
}

Seconds horizon_of(const CampaignSpec& spec, std::span<const PlacedJob> placed_jobs, const SyncPlan& sync) {
  const Seconds longest = spec.duration.value_or(longest_campaign);
  const Seconds step = std::ranges::max_element(placed_jobs, {}, &PlacedJob::healthy_step)->healthy_step;
  const std::optional<double> target = target_of(spec, placed_jobs, sync);
  return target ? std::min(longest, *target * (step + sync.exposed(step))) : longest;
}

std::vector<WorkerPlan> plan_workers(const CampaignSpec& spec, std::span<const PlacedJob> placed_jobs,
                                     const Hazards& hazards, const SyncPlan& sync, const CheckpointTraffic& traffic) {
  const std::vector<SiteShard> all = site_shards_of(placed_jobs);
  const std::size_t each = sync.method().splits_job() ? 1 : all.size();
  std::vector<WorkerPlan> workers;
  for (std::size_t first = 0; first < all.size(); first += each) {
    const std::span site_shards = std::span(all).subspan(first, each);
    workers.push_back({config_of(spec, placed_jobs, site_shards, sync, traffic),
                       {site_shards.begin(), site_shards.end()},
                       batch_share_of(placed_jobs, site_shards, all.size())});
  }
  const WorkerConfig& slowest = std::ranges::max_element(workers, {}, [](const WorkerPlan& worker) {
                                  return worker.config.healthy_step;
                                })->config;
  const Seconds interval = spec.checkpoint.wants_optimal() ? choose_interval(spec, placed_jobs, hazards, sync, slowest)
                                                           : slowest.checkpoint.interval;
  constexpr double rounding = 1e-6;
  const double steps = std::max(1.0, std::ceil((interval / slowest.healthy_step) - rounding));
  for (WorkerPlan& worker : workers) {
    worker.config.checkpoint.set_interval(interval);
    if (sync.method().splits_job()) worker.config.checkpoint_steps = steps;
  }
  return workers;
}

}  // namespace lightcone
