// Stacks a group's step timers, and turns their answers into mean step times on the scale of the design's healthy step.

#include "campaign/control/live_group.hpp"

#include <cmath>

#include "lightcone/random.hpp"

namespace lightcone {
namespace {

/// A switch notices a dead link within about a second (assumed).
Seconds reroute_time_of(const RecoveryPolicy& recovery, const Transport& transport) {
  return recovery.reroute.value_or(transport.ideal ? Seconds{} : std::min(Seconds{1}, recovery.transport_timeout / 2));
}

}  // namespace

LiveGroup::LiveGroup(const CampaignSpec& spec, const PlacedJob& placed_job, const HealthyStep& healthy,
                     ExactStep& exact, const Run& run, std::optional<AuditedStep::Choice> choice)
    : placed_job_(placed_job),
      healthy_(healthy),
      state_(fabric(), job()),
      reroute_time_(reroute_time_of(spec.recovery, fabric().spec().transport)),
      keeps_in_step_(spec.across.method->keeps_workers_in_step()),
      stragglers_(healthy, fabric(), mix(stream_key(placed_job.group.seed, "stragglers"), run.replica),
                  run.planned_duration / placed_job.healthy_step),
      wait_(run.wait),
      exact_(exact),
      timer_(&exact) {
  for (std::uint32_t site_shard = 0; site_shard < job().workers; ++site_shard) {
    const Seconds step = stragglers_.healthy_step(site_shard);
    Draws deviations = stragglers_.deviations(site_shard, spec.across.method->steps_between_waits());
    for (Seconds& deviation : deviations) deviation = to_real(deviation);
    shard_steps_.push_back({step, to_real(step), wait_.add_site_shard(to_real(step), std::move(deviations))});
  }
  if (const auto warm = spec.recovery.warm_spares)
    warm_spares_.resize(fabric().cluster().sites, {*warm, spec.recovery.cold_start});
  if (!healthy.estimate) return;
  start_estimate(spec, run.planned_duration);
  if (choice) timer_ = &audited_.emplace(*timer_, fabric().cluster(), job(), *choice);
  if (spec.follows_every_change) return;
  sampled_.emplace(
      *estimate_, [this](const SiteChange& change) { return time(change); }, placed_job.group, job(), healthy.by_worker,
      sampling_budget(fabric().cluster(), job(), run.planned_duration, keeps_in_step_),
      mix(stream_key(placed_job.group.seed, "sampled steps"), run.replica));
}

void LiveGroup::start_estimate(const CampaignSpec& spec, Seconds planned_duration) {
  timer_ = &estimate_.emplace(healthy_.estimate.value());
  // A job that is given only as a step time has no traffic, so its estimate needs no correction.
  if (!job().has_traffic()) return;
  const auto correct_by = [&](std::uint32_t evaluations, bool is_a_limit, CorrectedStep::Finer finer) {
    if (evaluations == 0) return;
    const CorrectedStep::Budget budget{evaluations, planned_duration, is_a_limit};
    timer_ = &corrected_.emplace_back(*timer_, std::move(finer), fabric().cluster(), healthy_.by_worker, budget);
  };
  correct_by(spec.rehearsals.value_or(estimate_->affordable_partial_steps(fabric().cluster())),
             spec.rehearsals.has_value(), [this](std::uint32_t site) { return estimate_->partial_step_times(site); });
  correct_by(spec.full_steps, true, [this](std::uint32_t site) { return exact_.times_in(site, fabric().cluster()); });
  corrects_by_exact_ = spec.full_steps > 0;
}

/// The ZeRO shard on the fullest GPU grows in inverse proportion to the number of model copies that are left.
std::uint32_t LiveGroup::fewest_copies() const {
  const auto* training = std::get_if<TrainingSpec>(&placed_job_.group.job.value().kind);
  if (training == nullptr || !training->check_memory || !job().copies.share_one_copy) return 1;
  const MemoryUse& use = job().model.value().memory;
  const Bytes sharded = use.optimizer + use.outer_state + (training->zero_stage >= 2 ? use.gradients : Bytes{}) +
                        (training->zero_stage >= 3 ? use.weights : Bytes{});
  const Bytes room{fabric().cluster().gpu.memory.value - use.total().value + sharded.value};
  return static_cast<std::uint32_t>(std::ceil(job().copies.count() * std::min(1.0, sharded / room)));
}

Seconds LiveGroup::healthy_step(std::uint32_t site_shard) const {
  return to_real(keeps_in_step_ ? std::ranges::max(shard_steps_, {}, &ShardStep::simulated_healthy).simulated_healthy
                                : shard_steps_[site_shard].simulated_healthy);
}

Seconds LiveGroup::step_time(std::uint32_t site_shard, CampaignTime now) {
  apply_changes(fabric().cluster().site_of_worker(site_shard), now);
  return std::max(healthy_step(site_shard) + wait_.healthy(), shard_steps_[site_shard].real_now + wait_.now());
}

void LiveGroup::catch_up(std::uint32_t site, CampaignTime now) {
  apply_changes(site, now);
  if (!sampled_) return;
  sampled_->catch_up(site, since_start(now));
  set_steps(site, sampled_->times_in(site, fabric().cluster()));
}

void LiveGroup::apply_changes(std::uint32_t site, CampaignTime now) {
  SiteChange change = state_.take_change(site);
  if (change.empty()) return;
  change.at = since_start(now);
  stragglers_.apply(change);
  if (sampled_) sampled_->apply(change);
  set_steps(site, sampled_ ? sampled_->times_in(site, fabric().cluster()) : time(change));
}

SiteTimes LiveGroup::time(const SiteChange& change) {
  if (corrects_by_exact_) exact_.apply(change);
  timer_->apply(change);
  return timer_->times_in(change.site, fabric().cluster());
}

/// The timers work with one draw of jitter. What faults add to that step is assumed to add to the mean step too.
void LiveGroup::set_steps(std::uint32_t site, const SiteTimes& times) {
  std::uint32_t site_shard = site * fabric().cluster().workers_per_site;
  for (const Seconds timed : times) {
    const Seconds by_gpus = stragglers_.change_by_gpus(site_shard);
    ShardStep& step = shard_steps_[site_shard];
    step.simulated_healthy = stragglers_.healthy_step(site_shard) + std::min(Seconds{}, by_gpus);
    step.real_now = to_real(timed + (stragglers_.healthy_step(site_shard) - healthy_.by_worker[site_shard]) + by_gpus);
    wait_.set_step(step.number_in_wait, step.real_now);
    ++site_shard;
  }
}

/// Both times are shifted so that a state with no slowdown has the design's healthy step.
std::optional<Audit> LiveGroup::audit() {
  // The replica is over, and the full step can use the estimate's memory.
  sampled_.reset();
  corrected_.clear();
  estimate_.reset();
  const Seconds drawn = std::ranges::max(healthy_.by_worker);
  const std::optional<Audit> found = audited_ ? audited_->audit(exact_, drawn) : std::nullopt;
  if (!found) return std::nullopt;
  const Seconds shift = healthy_.simulated - drawn;
  return Audit{to_real(found->estimate + shift), to_real(found->simulated + shift)};
}

}  // namespace lightcone
