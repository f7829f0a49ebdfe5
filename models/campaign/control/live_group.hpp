// Follows a group of identical sites through one replica: what is broken, and how long a step then takes.

#pragma once

#include <deque>

#include "campaign/control/cluster_state.hpp"
#include "campaign/control/live_stragglers.hpp"
#include "campaign/control/straggler_wait.hpp"
#include "campaign/control/worker_plan.hpp"
#include "reliability/stock.hpp"
#include "step/audited_step.hpp"
#include "step/corrected_step.hpp"
#include "step/sampling/sampled_step.hpp"

namespace lightcone {

/// Holds the group's `ClusterState`, and passes its changes on to the step timers when a step time is asked for.
///
/// A time is simulated if it comes from the models, and real once it is scaled so that the healthy step takes as long
/// as the design's. All times that this class returns are real.
class LiveGroup {
 public:
  /// All groups of a replica have these in common.
  struct Run {
    std::uint32_t replica;
    Seconds planned_duration;
    StragglerWait& wait;
  };

  /// If a `choice` is given, the group remembers one of its states for `audit`.
  LiveGroup(const CampaignSpec& spec, const PlacedJob& placed_job, const HealthyStep& healthy, ExactStep& exact,
            const Run& run, std::optional<AuditedStep::Choice> choice);
  LiveGroup(const LiveGroup&) = delete;
  LiveGroup& operator=(const LiveGroup&) = delete;

  const Job& job() const { return placed_job_.job; }
  const Fabric& fabric() const { return placed_job_.group.fabric; }
  const SiteGroup& sites() const { return placed_job_.group; }
  std::uint32_t first_site() const { return placed_job_.group.first_site; }
  ClusterState& state() { return state_; }
  /// Returns how many model copies a site shard needs. With fewer, their ZeRO shards would not fit their GPUs.
  std::uint32_t fewest_copies() const;
  /// Returns how long traffic is still sent into a link that has died.
  Seconds reroute_time() const { return reroute_time_; }

  /// Returns a site shard's mean step time on its present GPUs with nothing broken, and with no wait for the stragglers
  /// of other site shards. If the sync method keeps workers in step, each has the time of the group's slowest.
  Seconds healthy_step(std::uint32_t site_shard) const;
  /// Returns a site shard's mean step time as things are now, with the wait for other site shards' stragglers. It is
  /// infinite if the site shard has lost a path. No fault makes it shorter than the healthy time.
  Seconds step_time(std::uint32_t site_shard, CampaignTime now);
  /// Small changes are timed only at sampled moments. This times them all now, so that `step_time` gives the site's
  /// true state until its next change. It costs as much as thousands of ordinary changes.
  void catch_up(std::uint32_t site, CampaignTime now);
  /// Takes one of the site's spares, and returns when it will be ready to join the job.
  CampaignTime take_spare(std::uint32_t site, CampaignTime now) {
    return warm_spares_.empty() ? now : warm_spares_[site].take(now);
  }
  /// Simulates the remembered state in full, and returns that time with the estimated one. All other MPI ranks must be
  /// in `ExactStep::serve`. No step time may be asked for afterwards.
  std::optional<Audit> audit();

 private:
  struct ShardStep {
    Seconds simulated_healthy;
    Seconds real_now;
    std::uint32_t number_in_wait;
  };

  void start_estimate(const CampaignSpec& spec, Seconds planned_duration);
  /// Passes the site's latest changes on to the timers.
  void apply_changes(std::uint32_t site, CampaignTime now);
  /// Passes a change on to `timer_`, and returns the new times of its site.
  SiteTimes time(const SiteChange& change);
  void set_steps(std::uint32_t site, const SiteTimes& times);
  Seconds to_real(Seconds simulated) const { return placed_job_.healthy_step * (simulated / healthy_.simulated); }

  const PlacedJob& placed_job_;
  const HealthyStep& healthy_;
  ClusterState state_;
  Seconds reroute_time_;
  bool keeps_in_step_;
  /// There is one for each site, or none if all spares are warm.
  std::vector<Stock> warm_spares_;
  LiveStragglers stragglers_;
  StragglerWait& wait_;
  std::vector<ShardStep> shard_steps_;
  ExactStep& exact_;
  std::optional<StepEstimate> estimate_;
  std::deque<CorrectedStep> corrected_;
  std::optional<AuditedStep> audited_;
  /// This is the exact step, or else the last of the three kinds above, each of which wraps the one before.
  StepTimer* timer_;
  /// If the exact step corrects the estimate, it too must be told of every change.
  bool corrects_by_exact_ = false;
  /// If there is one, it decides which changes reach `timer_`, and when.
  std::optional<SampledStep> sampled_;
};

}  // namespace lightcone
