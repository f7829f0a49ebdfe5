// Runs the flow model on the engine, epoch by epoch, and gathers the outcome from all regions.

#include "flow/flow_model.hpp"

#include <fmt/format.h>

#include <memory>

#include "flow/actor_runner.hpp"
#include "flow/link_meter.hpp"
#include "lightcone/error.hpp"
#include "program/deadlock.hpp"
#include "program/diagnosis.hpp"
#include "program/fault_timeline.hpp"
#include "program/mismatch.hpp"
#include "program/traffic.hpp"

namespace lightcone {
namespace {

/// One process of the engine. It passes each message to the part of the region that handles it.
struct Region {
  Region(const Decomposition& decomposition, RegionId id, const NetworkOptions& options, RegionMeter* meter,
         UseTable* uses)
      : owner(decomposition, id, sharing, meter, uses), actors(decomposition, id, owner, options) {}

  void handle(StepContext& context, const message::Post& post) { owner.post(context, post); }
  void handle(StepContext& context, const message::Join& join) { sharing.join(context, join); }
  void handle(StepContext& context, const message::Leave& leave) { sharing.leave(context, leave); }
  void handle(StepContext& context, const message::CheckEnd& check) { owner.check_end(context, check); }
  void handle(StepContext& context, const message::Finished& finished) { actors.wake(context, finished); }

  void handle(StepContext& context, const message::Offer& offer) {
    sharing.receive(context, offer);
    owner.receive(context, offer);
  }

  void handle(StepContext& context, message::Solve /*request*/) {
    for (const LinkSharing::LocalRate& change : sharing.solve(context)) owner.set_rate(context, change);
  }

  void anticipate(const message::Join& join, int depth) const { sharing.anticipate(join.pattern, depth); }
  void anticipate(const message::Leave& leave, int depth) const { sharing.anticipate(leave.pattern, depth); }
  void anticipate(const message::Offer& offer, int depth) const { sharing.anticipate(offer, depth); }
  void anticipate(const message::Post& post, int depth) const {
    owner.anticipate_post(post.index, post.operation, depth);
  }
  void anticipate(const message::Finished& /*finished*/, int /*depth*/) const {}
  void anticipate(message::Solve /*request*/, int /*depth*/) const {}

  /// If the operation ends, its waiters run at once.
  void anticipate(const message::CheckEnd& check, int depth) const {
    owner.anticipate(check, depth);
    actors.anticipate(check.index, depth);
  }

  LinkSharing sharing;
  ChannelOwner owner;
  ActorRunner actors;
};

/// Returns a table with room for the uses that the outcome must hold, if it must hold any.
std::optional<UseTable> room_for_uses(const Decomposition& decomposition, const NetworkOptions& options) {
  if (!options.keep_uses && options.traced_actors.empty()) return std::nullopt;
  const auto& outlines = decomposition.program.outlines();
  IdVector<ChannelId, std::uint32_t> counts(outlines.size());
  for (const ChannelId id : outlines.ids()) counts[id] = options.keep_uses ? outlines[id].uses : 0;
  for (const ActorId actor : options.traced_actors)
    decomposition.for_each_slot(actor,
                                [&](std::size_t, const SlotUse&, ChannelId id) { counts[id] = outlines[id].uses; });
  return UseTable(counts);
}

class FlowModel {
 public:
  FlowModel(const Team& team, const Program& program, const Fabric& fabric, const Placement& placement,
            const NetworkOptions& options)
      : options_(options),
        decomposition_(team, program, fabric, placement, options),
        work_(decomposition_.work),
        engine_(team, work_.partition()),
        uses_(room_for_uses(decomposition_, options)),
        regions_(work_) {
    if (options.window_log != nullptr) engine_.keep_log(*options.window_log);
    if (options.measure_links) meter_ = std::make_unique<LinkMeter>(decomposition_, fabric, options.watched_links);
    work_.side_by_side([&](RegionId id) {
      regions_[id] = std::make_unique<Region>(decomposition_, id, options, meter_ ? &meter_->of(id) : nullptr,
                                              uses_ ? &*uses_ : nullptr);
    });
    std::size_t channels = 0;
    work_.in_turn([&](RegionId id) { channels += decomposition_.channels.in(id).size(); });
    outgrows_cache_ = channels > channels_in_cache;
  }

  void handle(StepContext& context, const StepMessage& message) {
    Region& region = *regions_[context.self()];
    std::visit([&](const auto& content) { region.handle(context, content); }, message);
    region.actors.wake_for_own_channels(context);
  }

  /// An event follows several pointers in turn, each to memory that has long left the cache. To overlap those misses,
  /// the first pointer of all these events is prefetched, and then the second, and so on.
  void anticipate(std::span<const Event<Picoseconds, StepMessage>> events) const {
    if (!outgrows_cache_) return;
    for (int depth = 0; depth < pointers_followed; ++depth) {
      for (const auto& event : events) {
        const Region& region = *regions_[event.target];
        std::visit([&](const auto& content) { region.anticipate(content, depth); }, event.message);
      }
    }
  }

  /// Returns a time before which the region sends nothing to another. Regions exchange messages only about operations
  /// that cross them, and only an actor's post starts one.
  StepTime quiet_until(RegionId id, StepTime now) {
    Region& region = *regions_[id];
    const StepTime quiet = region.owner.quiet_until(now);
    return quiet > now ? std::min(quiet, region.actors.quiet_until(now, epoch_->feedback_delay())) : now;
  }

  /// Runs one epoch. Returns true if the program is then done.
  bool run(const Router& router, StepTime from, StepTime until) {
    const bool first = epoch_ == nullptr;
    const auto set_load = [&](RegionId owner, std::uint32_t place, const Load& load) {
      if (meter_) meter_->of(owner).set_load(place, load, router.health);
    };
    epoch_ = std::make_unique<Epoch>(decomposition_, router, until, options_.delay_share, set_load);
    spread_flows_ |= epoch_->spreads_flows();
    // The engine starts before time zero, so that every region knows by then of what begins at zero.
    if (first) from -= 2 * epoch_->feedback_delay();
    const double began = options_.window_log != nullptr ? processor_seconds() : 0;
    engine_.run(*this, epoch_->feedback_delay(), from, until, [&](StepContext& context) { begin(context, router); });
    if (options_.window_log != nullptr) options_.window_log->window_seconds += processor_seconds() - began;
    work_.in_turn([&](RegionId id) { regions_[id]->owner.end_epoch(); });
    finishes_ = gather([](const Region& one) { return one.actors.finishes(); });
    const bool done = finishes_.size() == decomposition_.running.count;
    if (meter_) meter_->end_epoch(*epoch_, router.health, done ? last_finish() : until);
    return done;
  }

  Outcome outcome() && {
    const std::size_t actors = decomposition_.program.foreground().count;
    Outcome outcome{.counts = engine_.counts()};
    outcome.finishes.resize(actors);
    outcome.straggling.resize(actors);
    const StepTime end = last_finish();
    for (const auto& [actor, at, straggling] : finishes_) {
      outcome.finishes[actor] = since_start(at);
      outcome.straggling[actor] = straggling;
    }
    outcome.duration = since_start(end);
    outcome.spread_flows = std::ranges::max(work_.team().gather(std::vector<int>{spread_flows_ ? 1 : 0})) > 0;
    add_accounts(outcome);
    if (uses_) add_records(outcome);
    work_.side_by_side([&](RegionId id) { regions_[id].reset(); });
    if (meter_) outcome.links = meter_->finish(end);
    return outcome;
  }

  /// Explains why the program is not done although no event is left.
  std::string why_stuck(const Router& router) const {
    if (const std::optional<std::string> deadlock = find_deadlock(decomposition_.program)) return *deadlock;
    const auto stuck_patterns = [](const Region& one) {
      const std::optional<PatternId> pattern = one.owner.stuck();
      return pattern ? std::vector{*pattern} : std::vector<PatternId>{};
    };
    if (const std::vector<PatternId> stuck = gather(stuck_patterns); !stuck.empty()) {
      return describe_lost_path(decomposition_.program, stuck.front(), router);
    }
    return describe_stalled_compute(decomposition_.program, decomposition_.running, router);
  }

 private:
  /// The state of this many channels fits in the cache, so prefetching pays only for more.
  static constexpr std::size_t channels_in_cache = 2000;
  /// No event follows a longer chain of pointers than this.
  static constexpr int pointers_followed = 6;

  void begin(StepContext& context, const Router& router) {
    Region& here = *regions_[context.self()];
    here.sharing.begin_epoch(context, decomposition_.program, *epoch_, epoch_->spans_in(context.self()), router.health);
    if (!meter_) epoch_->drop_spans(context.self());
    here.owner.begin_epoch(context, *epoch_);
    here.actors.begin_epoch(context, *epoch_, router);
    here.actors.wake_for_own_channels(context);
  }

  StepTime last_finish() const {
    StepTime end{};
    for (const ActorRunner::Finish& finish : finishes_) end = std::max(end, finish.at);
    return end;
  }

  void add_accounts(Outcome& outcome) const {
    const std::size_t accounts = decomposition_.program.accounts();
    const std::uint32_t actors = std::max(decomposition_.running.count, 1U);
    outcome.accounts.resize(accounts);
    outcome.exposures.resize(accounts);
    const std::vector<Seconds> booked = gather([](const Region& one) { return one.actors.timer().accounts(); });
    const std::vector<Exposure> exposures = gather([](const Region& one) { return one.actors.timer().exposures(); });
    for (std::size_t index = 0; index < booked.size(); ++index) {
      outcome.accounts[index % accounts] += booked[index] / actors;
      outcome.exposures[index % accounts] += exposures[index] / actors;
    }
  }

  void add_records(Outcome& outcome) {
    if (work_.team().size() > 1) share_uses();
    outcome.uses = std::move(*uses_);
    for (const auto& [actor, at] : gather([](const Region& one) { return one.actors.timer().trace(); }))
      outcome.traces[actor].push_back(at);
  }

  /// Gives every rank the uses that the others have recorded.
  void share_uses() {
    const std::vector<Use> all = work_.gather([&](RegionId region) {
      std::vector<Use> own;
      for (const ChannelId id : decomposition_.channels.in(region))
        own.insert(own.end(), (*uses_)[id].begin(), (*uses_)[id].end());
      return own;
    });
    auto next = all.begin();
    for (RegionId region = 0; region < work_.partition().weights().size(); ++region) {
      for (const ChannelId id : decomposition_.channels.in(region)) {
        for (Use& use : (*uses_)[id]) use = *next++;
      }
    }
  }

  template <class ListOf>
  std::invoke_result_t<ListOf, Region> gather(ListOf list_of) const {
    return work_.gather([&](RegionId id) { return list_of(*regions_[id]); });
  }

  NetworkOptions options_;
  Decomposition decomposition_;
  const RegionWork& work_;
  StepEngine engine_;
  std::optional<UseTable> uses_;
  std::unique_ptr<LinkMeter> meter_;
  bool outgrows_cache_ = false;
  bool spread_flows_ = false;
  /// The parts of a region refer to each other, so it must never move.
  PerRegion<std::unique_ptr<Region>> regions_;
  std::unique_ptr<Epoch> epoch_;
  std::vector<ActorRunner::Finish> finishes_;
};

Outcome run_program(const Team& team, const Program& program, const Fabric& fabric, const Placement& placement,
                    std::span<const ScriptedFault> faults, const NetworkOptions& options) {
  FlowModel model(team, program, fabric, placement, options);
  run_epochs(model, fabric, placement, faults);
  return std::move(model).outcome();
}

}  // namespace

Outcome simulate_flows(const Team& team, const Program& program, const Fabric& fabric, const Placement& placement,
                       std::span<const ScriptedFault> faults, const NetworkOptions& options) {
  if (const std::optional<std::string> mismatch = find_mismatch(program)) throw SimulationError(*mismatch);
  if (fabric.spec().background.empty()) return run_program(team, program, fabric, placement, faults, options);
  return run_program(team, with_background(program, fabric, placement), fabric, placement, faults, options);
}

}  // namespace lightcone
