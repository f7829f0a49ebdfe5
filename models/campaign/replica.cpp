#include <variant>

#include "campaign/anchored_step.hpp"
#include "campaign/audited_step.hpp"
#include "campaign/campaign.hpp"
#include "campaign/case_book.hpp"
#include "campaign/exact_step.hpp"

namespace lightcone {
namespace {

using campaign_event::Glance;
using campaign_event::Survey;

/// No part's life depends on the job, so regions announce its end at least this far ahead. It is the lookahead.
constexpr Nanoseconds notice = std::chrono::hours(1);
constexpr std::uint32_t audited_replicas = 4;

/// Process 0, and so on the root. Region r is process r + 1.
constexpr ProcessId control_process = 0;

}  // namespace

/// One replica, as a model of the engine: regions find which of their parts fail, and job control follows each from
/// there.
class Campaign::Replica {
 public:
  Replica(const Campaign& campaign, const Team& team, std::uint32_t number)
      : campaign_(campaign),
        team_(team),
        number_(number),
        exact_(team, campaign.fabric_, campaign.job_),
        ledger_(campaign.rules_.series_interval,
                {campaign.rules_.workers, campaign.cause_names().size(), 1.0 * campaign.job_.gpus,
                 1.0 * size32(campaign.fabric_.inventory().cables)},
                number < campaign.spec_.event_replicas) {
    if (!team.is_root()) return;
    control_.emplace(campaign.rules_, campaign.fabric_, campaign.job_, campaign.estimate_ ? start_estimate() : exact_,
                     ledger_);
    cases_.emplace(campaign.rules_, campaign.fabric_, campaign.hazards_, number, *control_, ledger_);
  }

  std::optional<ReplicaResult> run() {
    std::vector<double> weights{0};
    for (RegionId region = 0; region < campaign_.fabric_.inventory().regions; ++region) {
      weights.push_back(1 + static_cast<double>(campaign_.hazards_.clocks().clocks_in(region)));
    }
    const Team ranks = team_.with_threads(1);
    CampaignEngine engine(ranks, Partition(ranks, weights));
    const CampaignTime end = after(CampaignTime{}, campaign_.rules_.time_limit);
    engine.run(*this, notice, CampaignTime(-notice), end, [&](CampaignContext& context) { begin(context); });

    std::optional<ReplicaResult> result;
    if (control_) {
      control_->advance_to(end);
      result = control_->close();
      if (audited_) result->audit = audited_->audit(exact_, campaign_.rules_.time_scale);
    }
    exact_.serve();
    return result;
  }

  void handle(CampaignContext& context, const CampaignMessage& message) {
    if (context.self() == control_process) {
      control_->advance_to(context.now());
      if (control_->is_finished()) {
        context.stop();
        return;
      }
    }
    std::visit([&](const auto& content) { react(context, content); }, message);
  }

  void end_window() const {
    if (!campaign_.estimate_ || campaign_.full_steps_ > 0) exact_.serve();
  }

 private:
  /// Each model corrects or watches the one before.
  StepModel& start_estimate() {
    StepModel* model = &estimate_.emplace(campaign_.estimate_.value());
    const auto refine = [&](std::uint32_t anchors, AnchoredStep::Finer finer) {
      const AnchoredStep::Ration ration{anchors, campaign_.rules_.planned_duration};
      if (anchors > 0) model = &anchored_.emplace_back(*model, std::move(finer), campaign_.healthy_steps_, ration);
    };
    refine(campaign_.rehearsals_, [this](std::uint32_t site, const ClusterState& state) {
      return estimate_->rehearsed_time(site, state.router());
    });
    refine(campaign_.full_steps_, [this](std::uint32_t site, const ClusterState& state) {
      return exact_.step_time(site, state.state_of(site));
    });
    return number_ < audited_replicas ? audited_.emplace(*model, static_cast<AuditedStep::Choice>(number_ % 2))
                                      : *model;
  }

  void begin(CampaignContext& context) const {
    if (context.self() != control_process) {
      // A run to a target takes longer than planned, and one survey should usually do.
      react(context, Survey{{}, std::min(2 * campaign_.rules_.planned_duration, campaign_.rules_.time_limit)});
      return;
    }
    for (std::uint32_t index = 0; const ScriptedFault& fault : campaign_.hazards_.scripted()) {
      context.send(control_process, after(CampaignTime{}, fault.at), campaign_event::Scripted{index++});
    }
    if (campaign_.rules_.target_steps) react(context, Glance{});
  }

  void react(CampaignContext& context, const Survey& survey) const {
    const CampaignTime start(-notice);
    for (const auto& life :
         campaign_.hazards_.clocks().first_lives(context.self() - 1, number_, survey.from, survey.until)) {
      context.send(control_process, after(CampaignTime{}, campaign_.hazards_.clocks().fate_of(life, number_).lifetime),
                   life);
    }
    if (survey.until < campaign_.rules_.time_limit) {
      context.send(context.self(), after(start, survey.until), Survey{survey.until, 2 * survey.until});
    }
  }

  template <class Event>
  void react(CampaignContext& context, const Event& event)
    requires(!std::is_same_v<Event, Survey> && !std::is_same_v<Event, Glance>)
  {
    cases_->handle(context, event);
  }

  static void react(CampaignContext& context, Glance glance) {
    context.send(control_process, context.now() + notice, glance);
  }

  const Campaign& campaign_;
  const Team& team_;
  std::uint32_t number_;
  ExactStep exact_;
  Ledger ledger_;
  std::optional<StepEstimate> estimate_;
  std::deque<AnchoredStep> anchored_;
  std::optional<AuditedStep> audited_;
  std::optional<JobControl> control_;
  std::optional<CaseBook> cases_;
};

std::optional<ReplicaResult> Campaign::run_replica(const Team& team, std::uint32_t replica) const {
  return Replica(*this, team, replica).run();
}

}  // namespace lightcone
