#include "network/flow_model.hpp"

#include <fmt/format.h>

#include <memory>

#include "lightcone/error.hpp"
#include "network/actor_runner.hpp"
#include "network/deadlock.hpp"
#include "network/diagnosis.hpp"
#include "network/fault_timeline.hpp"

namespace lightcone {
namespace {

/// One process of the engine.
struct Region {
  Region(const Layout& layout, RegionId id, const FlowOptions& options, LinkMeter* meter, const std::vector<bool>& kept)
      : owner(layout, id, sharing, meter, kept), actors(layout, id, owner, options) {}

  void handle(StepContext& context, const message::Post& post) { owner.post(context, post); }
  void handle(StepContext& context, const message::Join& join) { sharing.join(context, join); }
  void handle(StepContext& context, const message::Leave& leave) { sharing.leave(context, leave); }
  void handle(StepContext& context, const message::Due& due) { owner.check(context, due); }
  void handle(StepContext& context, const message::Finished& finished) { actors.wake(context, finished); }

  void handle(StepContext& context, const message::Offer& offer) {
    sharing.hear(context, offer);
    owner.hear(context, offer);
  }

  void handle(StepContext& context, message::Solve /*request*/) {
    for (const LinkSharing::LocalRate& change : sharing.solve(context)) owner.set_rate(context, change);
  }

  void anticipate(const message::Join& join, int depth) const { sharing.anticipate(join.pattern, depth); }
  void anticipate(const message::Leave& leave, int depth) const { sharing.anticipate(leave.pattern, depth); }
  void anticipate(const message::Offer& offer, int depth) const { sharing.anticipate(offer, depth); }
  void anticipate(const message::Post& post, int depth) const { owner.anticipate_post(post.place, depth); }
  void anticipate(const message::Finished& finished, int depth) const { actors.anticipate(finished.place, depth); }
  void anticipate(message::Solve /*request*/, int /*depth*/) const {}

  /// The end that it announces often comes within the same window, too soon to be anticipated by itself.
  void anticipate(const message::Due& due, int depth) const {
    owner.anticipate(due, depth);
    if (depth == 0) return;
    if (const std::optional<std::uint32_t> place = owner.own_listener(due)) actors.anticipate(*place, depth - 1);
  }

  LinkSharing sharing;
  ChannelOwner owner;
  ActorRunner actors;
};

std::vector<bool> kept_channels(const Program& program, const FlowOptions& options) {
  std::vector<bool> kept(program.channels().size(), options.keep_uses);
  for (const ActorId id : options.traced_actors) {
    for (const Instruction& instruction : program.script_of(id)) {
      if (instruction.kind != Instruction::Kind::compute)
        kept[program.actors()[id].channels[instruction.slot].index] = true;
    }
  }
  return kept;
}

class FlowModel {
 public:
  FlowModel(const Team& team, const Program& program, const Fabric& fabric, const Placement& placement,
            const FlowOptions& options)
      : team_(team),
        options_(options),
        layout_(team, program, options.only_actors.value_or(program.actors().ids()), fabric, placement),
        engine_(team, layout_.partition),
        kept_(kept_channels(program, options)),
        first_region_(layout_.partition.first_process()),
        regions_(layout_.partition.end_process() - first_region_) {
    if (options.window_log != nullptr) engine_.keep_log(*options.window_log);
    if (options.measure_links) meter_ = std::make_unique<LinkMeter>(layout_, fabric, options.watched_links);
    team.parallel(regions_.size(), [&](std::size_t index) {
      regions_[index] = std::make_unique<Region>(layout_, first_region_ + index, options, meter_.get(), kept_);
    });
    std::size_t channels = 0;
    for (RegionId id = first_region_; id < layout_.partition.end_process(); ++id)
      channels += layout_.channels.in(id).size();
    outgrows_cache_ = channels > channels_in_cache;
  }

  void handle(StepContext& context, const StepMessage& message) {
    std::visit([&](const auto& content) { region(context).handle(context, content); }, message);
  }

  /// An event follows several pointers in turn, each to memory that is long out of the cache. So all these events
  /// follow their first together, and then their second, and so on.
  void anticipate(std::span<const Event<Picoseconds, StepMessage>> events) const {
    if (!outgrows_cache_) return;
    for (int depth = 0; depth < pointers_followed; ++depth) {
      for (const auto& event : events) {
        const Region& region = *regions_[event.target - first_region_];
        std::visit([&](const auto& content) { region.anticipate(content, depth); }, event.message);
      }
    }
  }

  /// Regions hear from one another only about operations that cross them, and only an actor's post starts one.
  StepTime quiet_until(RegionId id, StepTime now) {
    Region& region = *regions_[id - first_region_];
    const StepTime quiet = region.owner.quiet_until(now);
    return quiet > now ? std::min(quiet, region.actors.quiet_until(now, epoch_->feedback_delay())) : now;
  }

  /// Runs one epoch. True if the program is then done.
  bool run(const Router& router, StepTime from, StepTime until) {
    const bool first = epoch_ == nullptr;
    const auto weigh = [&](PatternId pattern, const Load& load) {
      if (meter_) meter_->weigh(pattern, load, router.health);
    };
    epoch_ = std::make_unique<Epoch>(team_, layout_, router, until, options_.delay_share, weigh);
    // A head start lets what begins at time zero be known everywhere by then.
    if (first) from -= 2 * epoch_->feedback_delay();
    engine_.run(*this, epoch_->feedback_delay(), from, until, [&](StepContext& context) {
      Region& here = region(context);
      const std::vector<Epoch::Piece> pieces = epoch_->take_pieces(context.self());
      if (meter_) meter_->keep(context.self(), pieces);
      here.sharing.begin_epoch(context, layout_.program, *epoch_, pieces, router.health);
      here.owner.begin_epoch(context, *epoch_);
      here.actors.begin_epoch(context, *epoch_, router);
    });
    for (const auto& one : regions_) one->owner.end_epoch();
    if (meter_) meter_->end_epoch(team_, router.health);
    finishes_ = gather([](const Region& one) { return one.actors.finishes(); });
    return finishes_.size() == layout_.running.count;
  }

  Outcome outcome() {
    const std::size_t actors = layout_.program.actors().size();
    Outcome outcome{.counts = engine_.counts()};
    outcome.finishes.resize(actors);
    outcome.straggling.resize(actors);
    StepTime end{};
    for (const auto& [actor, at, straggling] : finishes_) {
      outcome.finishes[actor] = since_start(at);
      outcome.straggling[actor] = straggling;
      end = std::max(end, at);
    }
    outcome.duration = since_start(end);
    add_accounts(outcome);
    if (meter_) outcome.links = meter_->finish(team_, end);
    if (options_.keep_uses || !options_.traced_actors.empty()) add_records(outcome);
    return outcome;
  }

  std::string why_stuck(const Router& router) const {
    if (const std::optional<std::string> deadlock = find_deadlock(layout_.program)) return *deadlock;
    const auto stuck_patterns = [](const Region& one) {
      const std::optional<PatternId> pattern = one.owner.stuck();
      return pattern ? std::vector{*pattern} : std::vector<PatternId>{};
    };
    if (const std::vector<PatternId> stuck = gather(stuck_patterns); !stuck.empty()) {
      return describe_lost_path(layout_.program, stuck.front(), router);
    }
    return describe_stalled_compute(layout_.program, layout_.running, router);
  }

 private:
  static constexpr std::size_t channels_in_cache = 2000;  // with no more, prefetching does not pay
  static constexpr int pointers_followed = 6;             // by the event that reaches furthest

  Region& region(const StepContext& context) { return *regions_[context.self() - first_region_]; }

  void add_accounts(Outcome& outcome) const {
    const std::size_t accounts = layout_.program.accounts();
    const std::uint32_t actors = std::max(layout_.running.count, 1U);
    outcome.accounts.resize(accounts);
    outcome.exposures.resize(accounts);
    const std::vector<Seconds> booked = gather([](const Region& one) { return one.actors.accounts(); });
    const std::vector<Exposure> exposures = gather([](const Region& one) { return one.actors.exposures(); });
    for (std::size_t index = 0; index < booked.size(); ++index) {
      outcome.accounts[index % accounts] += booked[index] / actors;
      outcome.exposures[index % accounts] += exposures[index] / actors;
    }
  }

  void add_records(Outcome& outcome) const {
    const auto& channels = layout_.program.channels();
    for (const ChannelId id : channels.ids()) outcome.uses.emplace_back(kept_[id.index] ? channels[id].uses : 0);
    // The records can be the largest thing that a rank holds, so a lone one does not gather a copy.
    const auto file = [&](const std::vector<Use>& uses, const std::vector<ActorRunner::Mark>& marks) {
      for (const Use& use : uses) outcome.uses[use.channel][use.number] = use;
      for (const auto& [actor, at] : marks) outcome.traces[actor].push_back(at);
    };
    if (team_.size() == 1) {
      for (const auto& one : regions_) file(one->owner.uses(), one->actors.marks());
    } else {
      const std::vector<Use> uses = gather([](const Region& one) { return one.owner.uses(); });
      file(uses, gather([](const Region& one) { return one.actors.marks(); }));
    }
  }

  /// Joins a list from each region of every rank, in the order of regions.
  template <class ListOf>
  std::invoke_result_t<ListOf, Region> gather(ListOf list_of) const {
    std::invoke_result_t<ListOf, Region> mine;
    for (const auto& one : regions_) {
      const auto list = list_of(*one);
      mine.insert(mine.end(), list.begin(), list.end());
    }
    return team_.gather(std::move(mine));
  }

  const Team& team_;
  FlowOptions options_;
  Layout layout_;
  StepEngine engine_;
  std::vector<bool> kept_;  // whether the uses of each channel are recorded
  std::unique_ptr<LinkMeter> meter_;
  RegionId first_region_;
  bool outgrows_cache_ = false;
  std::vector<std::unique_ptr<Region>> regions_;  // this rank's; their parts refer to one another, so they never move
  std::unique_ptr<Epoch> epoch_;
  std::vector<ActorRunner::Finish> finishes_;
};

}  // namespace

Outcome simulate_flows(const Team& team, const Program& program, const Fabric& fabric, const Placement& placement,
                       std::span<const ScriptedFault> faults, const FlowOptions& options) {
  if (const std::optional<std::string> mismatch = find_mismatch(program)) throw SimulationError(*mismatch);
  FlowModel model(team, program, fabric, placement, options);
  run_epochs(model, fabric, placement, faults);
  return model.outcome();
}

}  // namespace lightcone
