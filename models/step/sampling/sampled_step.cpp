// Decides, after each change, which part of a site's backlog is timed.

#include "step/sampling/sampled_step.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "reliability/campaign_time.hpp"

namespace lightcone {
namespace {

bool concerns_network(const SiteChange& change) {
  return std::ranges::any_of(change.impairments,
                             [](const ImpairmentChange& one) { return is_network(one.impairment.part.kind); });
}

}  // namespace

SamplingPace::Budget sampling_budget(const Cluster& cluster, const Job& job, Seconds duration, bool in_step) {
  // Moves and dead cables cannot slow a job that has no traffic.
  const Seconds usual{job.has_traffic() ? 0.025 : 0.001};
  // A large cluster has no hope of following every change, so it takes further samples only where they differ. It may
  // then spend in proportion to its size.
  const double thrift = std::clamp(cluster.gpus() / 5e4, 1.0, 2.0);
  SamplingPace::Budget budget{usual / thrift, duration};
  budget.most_allowances *= thrift * std::max(1.0, cluster.gpus() / 1e5);
  // If each site goes at its own pace, their errors average out.
  if (!in_step) budget.standard_error *= std::sqrt(cluster.sites);
  return budget;
}

SampledStep::SampledStep(const StepEstimate& estimate, Time time, const SiteGroup& group, const Job& job,
                         std::vector<Seconds> healthy, SamplingPace::Budget budget, std::uint64_t key)
    : estimate_(estimate),
      time_(std::move(time)),
      cluster_(group.fabric.cluster()),
      paths_(group.fabric, job, estimate.transfer_groups()),
      group_{group.fabric, {cluster_, job}, group.faults, estimate.actors_by_home(), paths_.placement(), job.placement},
      times_(std::move(healthy)) {
  budget.allowance /= 2 * cluster_.sites;
  sites_.reserve(cluster_.sites);
  for (std::uint32_t site = 0; site < cluster_.sites; ++site)
    sites_.push_back({ChangeBacklog(group_), {budget, mix(key, 2 * site)}, {budget, mix(key, (2 * site) + 1)}});
}

Seconds SampledStep::time(std::uint32_t site_shard) {
  return paths_.has_paths(site_shard) ? times_[site_shard] : endless;
}

void SampledStep::apply(const SiteChange& change) {
  take_due_samples(change);
  auto& [backlog, moves, network] = sites_[change.site];
  paths_.apply(change);
  backlog.add(change);
  if (!change.moves.empty()) moves.count_event();
  if (concerns_network(change)) network.count_event();
  if (connected_shards(change.site) == 0) return;

  SiteChange batch{.site = change.site, .at = change.at};
  backlog.take_urgent(batch);
  const bool is_urgent = !batch.empty();
  if (moves.follows()) backlog.take_moves(batch);
  if (network.follows()) backlog.take_network(batch, true);
  if (!batch.empty()) {
    const SamplingPace::Timing timing = time_batch(batch);
    if (!is_urgent) (batch.moves.empty() ? network : moves).note(timing);
  }

  // Work that has truly left a damaged place may still be there in the timed state, and have no path.
  const SiteTimes timed = times_in_site(change.site, cluster_, times_);
  if (std::ranges::count_if(timed, [](Seconds time) { return time < endless; }) < connected_shards(change.site))
    network.note(time_backlog(change.site, change.at));
}

void SampledStep::catch_up(std::uint32_t site, Seconds now) {
  if (connected_shards(site) > 0) time_backlog(site, now);
}

SamplingPace::Timing SampledStep::time_backlog(std::uint32_t site, Seconds now) {
  SiteChange batch{.site = site, .at = now};
  sites_[site].backlog.take_moves(batch);
  sites_[site].backlog.take_network(batch, false);
  return time_batch(batch);
}

/// The moment of a sample has passed since the last change, so its state is the one before `change`. Sampling the state
/// after a change would give a flap of a second as much weight as a fault of a day.
void SampledStep::take_due_samples(const SiteChange& change) {
  if (connected_shards(change.site) < cluster_.workers_per_site) return;
  auto& [backlog, moves, network] = sites_[change.site];
  const auto is_wanted = [&](const SamplingPace& pace, bool is_of_its_kind) {
    return !pace.follows() && (is_of_its_kind ? pace.is_due(change.at) : pace.is_overdue(change.at));
  };
  if (is_wanted(moves, !change.moves.empty())) {
    SiteChange batch{.site = change.site, .at = change.at};
    backlog.take_moves(batch);
    moves.note(time_batch(batch));
  }
  if (is_wanted(network, concerns_network(change))) {
    SiteChange batch{.site = change.site, .at = change.at};
    backlog.take_network(batch, false);
    network.note(time_batch(batch));
  }
}

SamplingPace::Timing SampledStep::time_batch(const SiteChange& batch) {
  SamplingPace::Timing timing{batch.at, {}, batch.moves.size() + batch.impairments.size(), 0};
  if (batch.empty()) return timing;
  const Seconds work_before = estimate_.work();
  std::uint32_t site_shard = batch.site * cluster_.workers_per_site;
  for (const Seconds time : time_(batch)) {
    const Seconds before = std::exchange(times_[site_shard++], time);
    if (std::max(before, time) < endless) timing.effect = std::max(timing.effect, std::abs(time / before - 1));
  }
  timing.work = estimate_.work() - work_before;
  return timing;
}

std::uint32_t SampledStep::connected_shards(std::uint32_t site) const {
  std::uint32_t connected = 0;
  for (std::uint32_t index = 0; index < cluster_.workers_per_site; ++index)
    connected += paths_.has_paths((site * cluster_.workers_per_site) + index) ? 1 : 0;
  return connected;
}

}  // namespace lightcone
