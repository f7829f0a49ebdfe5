#pragma once

#include <deque>

#include "campaign/anchored_step.hpp"
#include "campaign/audited_step.hpp"
#include "campaign/healthy_step.hpp"
#include "campaign/rules.hpp"
#include "reliability/reserve.hpp"

namespace lightcone {

/// A group of sites during one replica: what is broken, where the job runs, and how long its steps then take.
class LiveGroup {
 public:
  /// It keeps a state for an audit if it has a `choice`.
  LiveGroup(const CampaignSpec& spec, const Stake& stake, const HealthyStep& healthy, ExactStep& exact,
            Seconds planned_duration, std::optional<AuditedStep::Choice> choice);
  LiveGroup(const LiveGroup&) = delete;
  LiveGroup& operator=(const LiveGroup&) = delete;

  const Job& job() const { return stake_.job; }
  const Fabric& fabric() const { return stake_.group.fabric; }
  std::uint32_t first_site() const { return stake_.group.first_site; }
  ClusterState& state() { return state_; }
  /// How long traffic goes on into a dead link.
  Seconds reroute() const { return reroute_; }

  /// Of a crew. Alike sites keep in step, so one that is quicker than the healthy job gains nothing by it.
  Seconds step_time(std::uint32_t crew, CampaignTime now);
  /// When a spare that a site takes now is warm.
  CampaignTime take_spare(std::uint32_t site, CampaignTime now) {
    return warm_spares_.empty() ? now : warm_spares_[site].take(now);
  }
  std::optional<Audit> audit() { return audited_ ? audited_->audit(exact_, time_scale_) : std::nullopt; }

 private:
  void start_estimate(const CampaignSpec& spec, const HealthyStep& healthy, Seconds planned_duration);

  const Stake& stake_;
  ClusterState state_;
  double time_scale_;  // from a simulated step to a real one
  Seconds reroute_;
  std::vector<Reserve> warm_spares_;  // by site; none if all are warm
  std::vector<Seconds> steps_;        // by crew
  ExactStep& exact_;
  std::optional<StepEstimate> estimate_;
  std::deque<AnchoredStep> anchored_;
  std::optional<AuditedStep> audited_;
  StepModel* model_;  // the last of those, each of which corrects or watches the one before
};

}  // namespace lightcone
