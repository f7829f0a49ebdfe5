#include "network/flow_model.hpp"

#include <fmt/core.h>

#include <deque>
#include <memory>

#include "fabric/part_name.hpp"
#include "lightcone/error.hpp"
#include "network/actor_runner.hpp"
#include "network/deadlock.hpp"

namespace lightcone {
namespace {

/// One process of the engine.
struct Region {
  Region(const Layout& layout, RegionId id, bool keeps_uses)
      : owner(layout, id, sharing, keeps_uses), actors(layout, id, owner) {}

  void handle(StepContext& context, const message::Post& post) { owner.post(context, post); }
  void handle(StepContext& context, const message::Join& join) { sharing.join(context, join); }
  void handle(StepContext& context, const message::Leave& leave) { sharing.leave(context, leave); }
  void handle(StepContext& context, const message::Due& due) { owner.check(context, due.channel); }
  void handle(StepContext& context, const message::Finished& finished) { actors.wake(context, finished); }

  void handle(StepContext& context, const message::Offer& offer) {
    sharing.hear(context, offer);
    owner.hear(context, offer);
  }

  void handle(StepContext& context, message::Solve /*request*/) {
    for (const LinkSharing::LocalRate& change : sharing.solve(context)) owner.set_rate(context, change);
  }

  LinkSharing sharing;
  ChannelOwner owner;
  ActorRunner actors;
};

/// Scripted faults, as the stretches of time between their beginnings and ends.
struct Timeline {
  std::span<const ScriptedFault> faults;

  static StepTime start_of(const ScriptedFault& fault) { return after(StepTime{}, fault.at); }
  static StepTime end_of(const ScriptedFault& fault) { return after(start_of(fault), fault.duration); }

  std::vector<Impairment> at(StepTime time) const {
    std::vector<Impairment> active;
    for (const ScriptedFault& fault : faults) {
      if (start_of(fault) <= time && time < end_of(fault)) active.push_back(fault.impairment);
    }
    return active;
  }

  StepTime next_change(StepTime time) const {
    StepTime next = never<Picoseconds>;
    for (const ScriptedFault& fault : faults) {
      for (const StepTime change : {start_of(fault), end_of(fault)}) {
        if (change > time) next = std::min(next, change);
      }
    }
    return next;
  }
};

class FlowModel {
 public:
  FlowModel(const Team& team, const Program& program, const Fabric& fabric, const Placement& placement,
            const FlowOptions& options)
      : team_(team), options_(options), layout_(team, program, fabric, placement), engine_(team, layout_.partition) {
    for (RegionId id = layout_.partition.first_process(); id < layout_.partition.end_process(); ++id) {
      regions_.emplace_back(layout_, id, options.keep_uses);
    }
  }

  void handle(StepContext& context, const StepMessage& message) {
    std::visit([&](const auto& content) { region(context).handle(context, content); }, message);
  }

  /// Runs one epoch. True if the program is then done.
  bool run(const Router& router, StepTime from, StepTime until) {
    const bool first = epoch_ == nullptr;
    epoch_ = std::make_unique<Epoch>(team_, layout_, router, until, options_.delay_share);
    // A head start lets what begins at time zero be known everywhere by then.
    if (first) from -= 2 * epoch_->feedback_delay();
    engine_.run(*this, epoch_->feedback_delay(), from, until, [&](StepContext& context) {
      Region& here = region(context);
      here.sharing.begin_epoch(context, layout_.program, *epoch_, router.health);
      here.owner.begin_epoch(context, *epoch_);
      here.actors.begin_epoch(context, *epoch_, router);
    });
    finishes_ = gather([](const Region& one) { return one.actors.finishes(); });
    return finishes_.size() == layout_.program.actors().size();
  }

  Outcome outcome() const {
    const Program& program = layout_.program;
    Outcome outcome{{}, {}, std::vector<Seconds>(program.accounts()), {}, engine_.counts()};
    outcome.finishes.resize(program.actors().size());
    for (const auto& [actor, at] : finishes_) {
      outcome.finishes[actor] = since_start(at);
      outcome.duration = std::max(outcome.duration, since_start(at));
    }
    const std::vector<Seconds> booked = gather([](const Region& one) { return one.actors.accounts(); });
    for (std::size_t index = 0; index < booked.size(); ++index) {
      outcome.accounts[index % program.accounts()] += booked[index] / std::max(size32(program.actors()), 1U);
    }
    if (!options_.keep_uses) return outcome;
    for (const Channel& channel : program.channels()) outcome.uses.emplace_back(channel.uses);
    for (const Use& use : gather([](const Region& one) { return one.owner.uses(); })) {
      outcome.uses[use.channel][use.number] = use;
    }
    return outcome;
  }

  std::string why_stuck(const Router& router) const {
    if (const std::optional<std::string> deadlock = find_deadlock(layout_.program)) return *deadlock;
    const auto name = [&](GpuId gpu) {
      return name_of(router.fabric, {PartKind::gpu, router.placement.host_of(gpu).index});
    };
    const auto stuck_patterns = [](const Region& one) {
      const std::optional<PatternId> pattern = one.owner.stuck();
      return pattern ? std::vector{*pattern} : std::vector<PatternId>{};
    };
    for (const PatternId pattern : gather(stuck_patterns)) {
      Route route;
      for (const Transfer& transfer : layout_.program.patterns()[pattern].transfers) {
        router.find(transfer, pattern.index, route);
        if (route.exists) continue;
        const std::string cause =
            route.avoided.empty() ? "a GPU" : name_of(router.fabric, {PartKind::link, route.avoided.front().index});
        return fmt::format("no path is left from {} to {}: {} is down for ever", name(transfer.from), name(transfer.to),
                           cause);
      }
    }
    for (const Actor& actor : layout_.program.actors()) {
      for (const GpuId gpu : actor.gpus) {
        if (router.placement.speed_of({gpu, 1}, router.health) == 0) return name(gpu) + " is down for ever";
      }
    }
    return fmt::format("it takes over {}, which is the limit of a step", to_text(Seconds(forever<Picoseconds>)));
  }

 private:
  Region& region(const StepContext& context) { return regions_[context.self() - layout_.partition.first_process()]; }

  /// Joins a list from each region of every rank, in the order of regions.
  template <class ListOf>
  std::invoke_result_t<ListOf, Region> gather(ListOf list_of) const {
    std::invoke_result_t<ListOf, Region> mine;
    for (const Region& one : regions_) {
      const auto list = list_of(one);
      mine.insert(mine.end(), list.begin(), list.end());
    }
    return team_.gather(std::move(mine));
  }

  const Team& team_;
  FlowOptions options_;
  Layout layout_;
  StepEngine engine_;
  std::deque<Region> regions_;  // this rank's; their parts refer to one another, so they never move
  std::unique_ptr<Epoch> epoch_;
  std::vector<ActorRunner::Finish> finishes_;
};

}  // namespace

Outcome simulate_flows(const Team& team, const Program& program, const Fabric& fabric, const Placement& placement,
                       std::span<const ScriptedFault> faults, const FlowOptions& options) {
  if (const std::optional<std::string> mismatch = find_mismatch(program)) throw SimulationError(*mismatch);
  FlowModel model(team, program, fabric, placement, options);
  const Timeline timeline{faults};
  for (StepTime from{};;) {
    const Health health(fabric, timeline.at(from));
    const Router router{fabric, health, placement};
    const StepTime until = timeline.next_change(from);
    if (model.run(router, from, until)) return model.outcome();
    if (until == never<Picoseconds>) throw SimulationError("never finishes: " + model.why_stuck(router));
    from = until;
  }
}

}  // namespace lightcone
