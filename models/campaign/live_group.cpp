#include "campaign/live_group.hpp"

namespace lightcone {
namespace {

/// A switch notices a dead link within about a second (assumed).
Seconds reroute_time(const RecoveryPolicy& recovery, const Transport& transport) {
  return recovery.reroute.value_or(transport.ideal ? Seconds{} : std::min(Seconds{1}, recovery.transport_timeout / 2));
}

}  // namespace

LiveGroup::LiveGroup(const CampaignSpec& spec, const Stake& stake, const HealthyStep& healthy, ExactStep& exact,
                     Seconds planned_duration, std::optional<AuditedStep::Choice> choice)
    : stake_(stake),
      state_(fabric(), job()),
      time_scale_(stake.healthy_step / healthy.simulated),
      reroute_(reroute_time(spec.recovery, fabric().spec().transport)),
      steps_(job().workers, stake.healthy_step),
      exact_(exact),
      model_(&exact) {
  if (const auto warm = spec.recovery.warm_spares)
    warm_spares_.resize(fabric().cluster().sites, {*warm, spec.recovery.cold_start});
  if (!healthy.estimate) return;
  start_estimate(spec, healthy, planned_duration);
  if (choice) model_ = &audited_.emplace(*model_, *choice);
}

void LiveGroup::start_estimate(const CampaignSpec& spec, const HealthyStep& healthy, Seconds planned_duration) {
  model_ = &estimate_.emplace(healthy.estimate.value());
  // A measured job has no traffic, so its estimate is exact.
  if (!job().has_traffic()) return;
  const auto refine = [&](std::uint32_t anchors, AnchoredStep::Finer finer) {
    const AnchoredStep::Ration ration{anchors, planned_duration};
    if (anchors > 0) model_ = &anchored_.emplace_back(*model_, std::move(finer), healthy.by_worker, ration);
  };
  refine(spec.rehearsals.value_or(estimate_->affordable_rehearsals()),
         [this](std::uint32_t crew, const ClusterState& state) {
           return estimate_->rehearsed_time(crew, state.router());
         });
  refine(spec.full_steps, [this](std::uint32_t crew, const ClusterState& state) {
    return exact_.step_time(crew, state.state_of(crew));
  });
}

Seconds LiveGroup::step_time(std::uint32_t crew, CampaignTime now) {
  const Cluster& cluster = fabric().cluster();
  const std::uint32_t site = cluster.site_of_worker(crew);
  SiteChanges changes = state_.take_changes(site);
  changes.until = since_start(now);
  for (std::uint32_t each = site * cluster.workers_per_site; !changes.empty() && cluster.site_of_worker(each) == site;
       ++each) {
    steps_[each] = time_scale_ * model_->step_time(each, state_, changes);
  }
  return std::max(stake_.healthy_step, steps_[crew]);
}

}  // namespace lightcone
