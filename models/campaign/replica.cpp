// This file runs one replica: it sets up the faults, job control and the ledger, and passes the engine's events to
// them.

#include <algorithm>

#include "campaign/campaign.hpp"
#include "campaign/faults/fault_tracker.hpp"
#include "campaign/faults/long_haul_outages.hpp"
#include "reliability/warm_up.hpp"

namespace lightcone {
namespace {

using campaign_event::CheckTarget;
using campaign_event::JobStarts;
using campaign_event::OutageChange;

/// A region announces each failure at least this long before it happens. It can, because no part's life depends on the
/// job.
constexpr Nanoseconds lookahead = std::chrono::hours(1);
/// Job control is logical process 0, which puts it on the root MPI rank. The regions of all site groups follow it.
constexpr ProcessId control_process = 0;

}  // namespace

/// One replica, as a model for the engine. Each region of a fabric, such as a pod, is a logical process that finds when
/// its parts first fail, and announces those failures to one further process. That one holds the fault trackers, job
/// control and the ledger, and does everything else.
class Campaign::Replica {
 public:
  Replica(const Campaign& campaign, const Team& team, std::uint32_t number, bool details)
      : campaign_(campaign),
        timetable_(campaign.timetable_),
        team_(team),
        number_(number),
        ledger_(timetable_.series_interval, campaign.workers_, campaign.site_fabrics_, campaign.cause_names().size(),
                details && number < campaign.spec_.event_replicas) {
    for (const PlacedJob& placed_job : campaign.placed_jobs_) {
      for (RegionId region = 0; region < placed_job.group.fabric.inventory().regions; ++region)
        regions_.emplace_back(size32(exact_), region);
      exact_.emplace_back(team, placed_job.group.fabric, placed_job.job, size32(exact_));
    }
    if (team.is_root()) start_control(details && number < campaign.spec_.audited_replicas);
  }

  std::optional<ReplicaResult> run() {
    std::vector<double> weights{0};
    for (const auto& [group, region] : regions_)
      weights.push_back(1 + static_cast<double>(clocks_of(group).clocks_in(region)));
    const Team ranks = team_.with_threads(1);
    CampaignEngine engine(ranks, Partition(ranks, weights));
    const CampaignTime end = after(CampaignTime{}, timetable_.time_limit);
    const CampaignTime first = before_start(campaign_.hazards_.longest_warm_up()) - lookahead;
    engine.run(*this, lookahead, first, end, [&](CampaignContext& context) { begin(context); });
    std::optional<ReplicaResult> result;
    if (control_) {
      control_->advance_to(end);
      result = control_->close();
      result->audit = groups_[number_ % groups_.size()].audit();
    }
    ExactStep::serve(exact_);
    return result;
  }

  void handle(CampaignContext& context, const CampaignMessage& message) {
    if (context.self() == control_process && job_started_) {
      control_->advance_to(context.now());
      if (control_->is_finished()) {
        context.stop();
        return;
      }
    }
    std::visit([&](const auto& event) { react(context, message.group, event); }, message.event);
  }

  /// Lets the other MPI ranks take part in the full steps that the root simulates during one window of the engine,
  /// which is a stretch of time in which the logical processes run without hearing from each other.
  void end_window() const {
    if (campaign_.spec_.exact_steps || campaign_.spec_.full_steps > 0) ExactStep::serve(exact_);
  }

 private:
  const FailureClocks& clocks_of(std::uint32_t group) const { return campaign_.hazards_.of(group).clocks; }

  /// Builds the parts that only the root has. If the sites differ, successive replicas audit the groups in turn.
  void start_control(bool audits) {
    const auto choice = number_ % 2 == 0 ? AuditedStep::Choice::slowest : AuditedStep::Choice::most_damaged;
    const std::vector<PlacedJob>& placed_jobs = campaign_.placed_jobs_;
    for (std::uint32_t group = 0; group < placed_jobs.size(); ++group) {
      const bool audited = audits && number_ % placed_jobs.size() == group;
      groups_.emplace_back(campaign_.spec_, placed_jobs[group], campaign_.steps_[group], exact_[group],
                           LiveGroup::Run{number_, timetable_.planned_duration, wait_},
                           audited ? std::optional(choice) : std::nullopt);
    }
    plan_own_workers();
    control_.emplace(workers_, groups_, campaign_.sync_, ledger_, campaign_.spec_.follows_every_change);
    for (std::uint32_t group = 0; group < placed_jobs.size(); ++group) {
      trackers_.emplace_back(campaign_.spec_, placed_jobs[group].group, group, campaign_.hazards_.of(group), number_,
                             *control_, ledger_);
    }
    outages_.emplace(campaign_.hazards_, placed_jobs[0].group.seed, number_, *control_, ledger_);
  }

  /// Copies the workers' plans with this replica's healthy step times, which depend on the GPU speeds and stragglers
  /// that it has drawn.
  void plan_own_workers() {
    workers_ = campaign_.workers_;
    for (WorkerPlan& worker : workers_) {
      for (SiteShard& site_shard : worker.site_shards) {
        site_shard.healthy_step = groups_[site_shard.group].healthy_step(site_shard.number);
        site_shard.uncapped_share = campaign_.steps_[site_shard.group].uncapped_share;
      }
      worker.config.healthy_step =
          std::ranges::max(worker.site_shards, {}, &SiteShard::healthy_step).healthy_step + wait_.healthy();
      worker.stop_rate = least_stop_rate(worker, campaign_.placed_jobs_, campaign_.hazards_);
    }
  }

  /// Schedules the first events of one logical process.
  void begin(CampaignContext& context) const {
    if (context.self() != control_process) {
      // A run to a target takes longer than planned, so the first search covers twice the planned time.
      react(context, regions_[context.self() - 1].first,
            campaign_event::FindFailures{{}, std::min(2 * timetable_.planned_duration, timetable_.time_limit)});
      return;
    }
    // Events of the same moment come in the order of sending, so this one precedes any fault at time zero.
    context.send(control_process, CampaignTime{}, {0, JobStarts{}});
    for (const FaultTracker& tracker : trackers_) tracker.begin(context);
  }

  /// Ends the warm-up, and places the job around the parts that are down.
  void react(CampaignContext& context, std::uint32_t /*group*/, JobStarts /*event*/) {
    job_started_ = true;
    for (FaultTracker& tracker : trackers_) tracker.hand_over_faults(context);
    control_->begin(timetable_.time_limit);
    for (FaultTracker& tracker : trackers_) tracker.hand_over_corruptions();
    outages_->begin(context);
    if (timetable_.target_steps) react(context, 0, CheckTarget{});
  }

  /// Announces the first failures of a region's parts within a span of time, and schedules the search of the next span.
  void react(CampaignContext& context, std::uint32_t group, const campaign_event::FindFailures& search) const {
    const FailureClocks& clocks = clocks_of(group);
    for (const auto& life :
         clocks.first_lives(regions_[context.self() - 1].second, number_, search.from, search.until)) {
      const Seconds end = life.start + clocks.draw_life(life, number_).lifetime;
      context.send(control_process, after(CampaignTime{}, end), {group, life});
    }
    if (search.until < timetable_.time_limit) {
      context.send(context.self(), after(CampaignTime(-lookahead), search.until),
                   {group, campaign_event::FindFailures{search.until, 2 * search.until}});
    }
  }

  /// Passes an event that concerns a fault inside the sites to the tracker of its group.
  template <class Event>
  void react(CampaignContext& context, std::uint32_t group, const Event& event)
    requires requires(FaultTracker& tracker) { tracker.handle(context, event); }
  {
    trackers_[group].handle(context, event);
  }

  void react(CampaignContext& context, std::uint32_t /*group*/, OutageChange change) const {
    outages_->handle(context, change);
  }

  /// `handle` has already checked the target, so this only schedules the next check.
  static void react(CampaignContext& context, std::uint32_t group, CheckTarget check) {
    context.send(control_process, context.now() + lookahead, {group, check});
  }

  const Campaign& campaign_;
  const Timetable& timetable_;
  const Team& team_;
  std::uint32_t number_;
  std::vector<std::pair<std::uint32_t, RegionId>> regions_;  // Each entry is a site group and a region in it.
  std::deque<ExactStep> exact_;
  Ledger ledger_;
  // The members from here on are used only on the root.
  bool job_started_ = false;
  StragglerWait wait_;
  std::deque<LiveGroup> groups_;
  std::vector<WorkerPlan> workers_;
  std::optional<JobControl> control_;
  std::deque<FaultTracker> trackers_;
  std::optional<LongHaulOutages> outages_;
};

std::optional<ReplicaResult> Campaign::run_replica(const Team& team, std::uint32_t replica, bool details) const {
  return Replica(*this, team, replica, details).run();
}

}  // namespace lightcone
