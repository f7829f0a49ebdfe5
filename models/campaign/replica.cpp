#include <variant>

#include "campaign/anchored_step.hpp"
#include "campaign/audited_step.hpp"
#include "campaign/campaign.hpp"
#include "campaign/job_control.hpp"

namespace lightcone {
namespace {

/// A region to itself: find the parts whose first fault comes in this stretch.
struct Survey {
  Seconds from;
  Seconds until;
};

/// To job control.
struct Failure {
  Fault fault;
  Nanoseconds repair;
};

/// Job control to itself.
struct Repair {
  Fault fault;
};

/// Job control to itself: see whether the target has been reached.
struct Glance {};

/// A region sends itself a part's life, one notice before it ends.
using Message = std::variant<Survey, FailureClocks::Life, Failure, Repair, Glance>;
using CampaignEngine = Engine<Nanoseconds, Message>;
using Context = CampaignEngine::Context;

/// No fault depends on the job, so regions announce theirs this far ahead. It is the lookahead.
constexpr Nanoseconds notice = std::chrono::hours(1);
constexpr std::uint32_t audited_replicas = 4;

/// Process 0, and so on the root. Region r is process r + 1.
constexpr ProcessId control_process = 0;

}  // namespace

/// One replica, as a model of the engine: regions draw their parts' faults, and job control reacts to them.
class Campaign::Replica {
 public:
  Replica(const Campaign& campaign, const Team& team, std::uint32_t number)
      : campaign_(campaign), team_(team), number_(number), exact_(team, campaign.fabric_, campaign.job_) {
    if (!team.is_root()) return;
    StepModel* steps = &exact_;
    if (campaign.estimate_) {
      const AnchoredStep::Ration ration{campaign.full_steps_, campaign.rules_.planned_duration};
      steps = &anchored_.emplace(estimate_.emplace(*campaign.estimate_), exact_, campaign.healthy_steps_, ration);
      if (number < audited_replicas)
        steps = &audited_.emplace(*anchored_, static_cast<AuditedStep::Choice>(number % 2));
    }
    control_.emplace(campaign.rules_, ClusterState(campaign.fabric_, campaign.job_), *steps,
                     campaign.cause_names().size(), number < campaign.spec_.event_replicas);
  }

  std::optional<ReplicaResult> run() {
    std::vector<double> weights{0};
    for (RegionId region = 0; region < campaign_.fabric_.inventory().regions; ++region) {
      weights.push_back(1 + static_cast<double>(campaign_.clocks_.clocks_in(region)));
    }
    const Team ranks = team_.with_threads(1);
    CampaignEngine engine(ranks, Partition(ranks, weights));
    const CampaignTime end = after(CampaignTime{}, campaign_.rules_.time_limit);
    engine.run(*this, notice, CampaignTime(-notice), end, [&](Context& context) { begin(context); });

    std::optional<ReplicaResult> result;
    if (control_) {
      control_->advance_to(end);
      result = control_->close();
      if (audited_) result->audit = audited_->audit(exact_, campaign_.rules_.time_scale);
    }
    exact_.serve();
    return result;
  }

  void handle(Context& context, const Message& message) {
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
  void begin(Context& context) const {
    if (context.self() != control_process) {
      // A run to a target takes longer than planned, and one survey should usually do.
      react(context, Survey{{}, std::min(2 * campaign_.rules_.planned_duration, campaign_.rules_.time_limit)});
      return;
    }
    const std::uint32_t cause = size32(campaign_.clocks_.causes());
    for (const ScriptedFault& fault : campaign_.scripted_) {
      context.send(control_process, after(CampaignTime{}, fault.at),
                   Failure{{fault.impairment, cause}, to_ticks<Nanoseconds>(fault.duration)});
    }
    if (campaign_.rules_.target_steps) react(context, Glance{});
  }

  void react(Context& context, const Survey& survey) const {
    const CampaignTime start(-notice);
    for (const auto& life : campaign_.clocks_.first_lives(context.self() - 1, number_, survey.from, survey.until)) {
      context.send(context.self(), after(start, campaign_.clocks_.fate_of(life, number_).lifetime), life);
    }
    if (survey.until < campaign_.rules_.time_limit) {
      context.send(context.self(), after(start, survey.until), Survey{survey.until, 2 * survey.until});
    }
  }

  void react(Context& context, const FailureClocks::Life& life) const {
    const Seconds repair = campaign_.clocks_.fate_of(life, number_).repair;
    context.send(control_process, context.now() + notice,
                 Failure{{{life.part}, life.cause}, to_ticks<Nanoseconds>(repair)});
    const FailureClocks::Life next{life.cause, life.part, life.number + 1};
    context.send(context.self(), after(after(context.now(), repair), campaign_.clocks_.fate_of(next, number_).lifetime),
                 next);
  }

  void react(Context& context, const Failure& failure) {
    control_->fail(failure.fault);
    if (failure.repair == Nanoseconds::zero()) {
      control_->repair(failure.fault);  // before recovery can look for a spare
    } else {
      context.send(control_process, context.now() + failure.repair, Repair{failure.fault});
      plan_engine_swap(context, failure);
    }
  }

  /// A co-packaged engine cannot be changed in a running switch, so the end of its repair takes the switch out.
  void plan_engine_swap(Context& context, const Failure& failure) const {
    const Fabric& fabric = campaign_.fabric_;
    const Part part = failure.fault.impairment.part;
    const TransceiverId id{part.index};
    if (part.kind != PartKind::transceiver || fabric.inventory().transceivers[id].kind != Transceiver::Kind::engine)
      return;
    const Seconds needed = fabric.tier_of(fabric.inventory().cables_of(id)[0]).medium.engine_swap;
    const Nanoseconds swap = std::min(to_ticks<Nanoseconds>(needed), failure.repair);
    if (failure.fault.impairment.capacity > 0 || swap == Nanoseconds::zero() || failure.repair == forever<Nanoseconds>)
      return;
    const Part holder{PartKind::network_switch, fabric.inventory().holder_of(id).index};
    context.send(control_process, context.now() + failure.repair - swap,
                 Failure{{{holder}, failure.fault.cause, false}, swap});
  }

  void react(Context& /*context*/, const Repair& repair) { control_->repair(repair.fault); }

  static void react(Context& context, Glance glance) { context.send(control_process, context.now() + notice, glance); }

  const Campaign& campaign_;
  const Team& team_;
  std::uint32_t number_;
  ExactStep exact_;
  std::optional<StepEstimate> estimate_;
  std::optional<AnchoredStep> anchored_;
  std::optional<AuditedStep> audited_;
  std::optional<JobControl> control_;
};

std::optional<ReplicaResult> Campaign::run_replica(const Team& team, std::uint32_t replica) const {
  return Replica(*this, team, replica).run();
}

}  // namespace lightcone
