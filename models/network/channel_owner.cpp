#include "network/channel_owner.hpp"

namespace lightcone {

ChannelOwner::ChannelOwner(const Layout& layout, RegionId region, LinkSharing& sharing, LinkMeter* meter,
                           const std::vector<bool>& kept)
    : layout_(layout), region_(region), sharing_(sharing), meter_(meter) {
  for (const ChannelId id : layout.channels.in(region)) states_.push_back({id, kept[id.index]});
}

void ChannelOwner::begin_epoch(StepContext& context, const Epoch& epoch) {
  epoch_ = &epoch;
  for (State& state : states_) {
    const Channel& channel = layout_.program.channels()[state.id];
    state.foldable.clear();
    for (const Schedule& schedule : channel.operations)
      state.foldable.push_back(channel.is_private() && is_undisturbed(schedule));
    if (state.schedule == nullptr) continue;
    if (!epoch.crosses(state.id)) state.offers.clear();
    launch(context, state);
  }
}

void ChannelOwner::end_epoch() {
  for (State& state : states_) {
    if (state.schedule != nullptr) progress_to(state, epoch_->end());
  }
}

void ChannelOwner::post(StepContext& context, const message::Post& post) {
  State& state = state_of(post.channel);
  state.arrivals.add(post.use, post.posters, post.operation, post.at);
  if (state.schedule == nullptr) advance(context, state, state.free_at);
}

void ChannelOwner::hear(StepContext& context, const message::Offer& offer) {
  const ChannelId channel = layout_.program.channel_of(offer.pattern);
  if (layout_.channels.region_of(channel) != region_) return;
  State& state = state_of(channel);
  if (state.schedule == nullptr || state.run != offer.run || !epoch_->crosses(channel)) return;
  // The first offers also stand for the time before the regions could know of the phase.
  if (const StepTime made = context.now() - context.lookahead(); made > state.joined) progress_to(state, made);
  state.offers.note(offer);
  state.rate = state.offers.least(epoch_->summary(offer.pattern).rate);
  set_alarm(context, state);
}

void ChannelOwner::set_rate(StepContext& context, const LinkSharing::LocalRate& change) {
  State& state = state_of(layout_.program.channel_of(change.pattern));
  if (state.rate == change.rate) return;
  progress_to(state, context.now());
  state.rate = change.rate;
  set_alarm(context, state);
}

void ChannelOwner::check(StepContext& context, ChannelId channel) {
  State& state = state_of(channel);
  if (state.wake != context.now()) return;
  state.wake = never<Picoseconds>;
  const StepTime soonest = context.now() + notice(context, state);
  const StepTime end = state.end();
  if (end > soonest) {
    set_alarm(context, state);
    return;
  }
  const Phase& phase = (*state.schedule)[state.phase++];
  record(phase.pattern, state.as_of, end, state.left);
  const message::Leave leave{phase.pattern, state.run};
  for (const RegionId region : epoch_->audience(channel)) context.send(region, soonest, leave);
  if (!epoch_->crosses(channel)) sharing_.leave(context, leave);
  advance(context, state, std::max(after(end, phase.delay(epoch_->summary(phase.pattern).latency)), soonest));
}

std::optional<Use> ChannelOwner::fold(const message::Post& post) {
  State& state = state_of(post.channel);
  if (!state.foldable[post.operation] || state.arrivals.next_use() != post.use) return std::nullopt;
  const Schedule& schedule = layout_.program.channels()[post.channel].operations[post.operation];
  const auto end_of = [&](const Phase& phase, StepTime from) {
    const Epoch::Summary& load = epoch_->summary(phase.pattern);
    return after(from, uncontended_time(phase, load.rate, load.latency));
  };
  const StepTime start = std::max(post.at, state.free_at);
  Use use{post.channel, post.use, post.operation, start, start};
  for (const Phase& phase : schedule) use.end = end_of(phase, use.end);
  if (use.end >= epoch_->end()) return std::nullopt;
  if (meter_ != nullptr) {
    StepTime from = start;
    for (const Phase& phase : schedule) {
      const Bytes bytes = phase.all_bytes();
      record(phase.pattern, from, after(from, bytes / epoch_->summary(phase.pattern).rate), bytes);
      from = end_of(phase, from);
    }
  }
  if (state.keeps_uses) uses_.push_back(use);
  state.arrivals.pop();
  state.free_at = use.end;
  return use;
}

std::optional<PatternId> ChannelOwner::stuck() const {
  for (const State& state : states_) {
    if (state.schedule != nullptr && epoch_->summary(state.pattern()).rate.value == 0) return state.pattern();
  }
  return std::nullopt;
}

void ChannelOwner::progress_to(State& state, StepTime time) {
  if (time <= state.as_of) return;
  const Bytes moved = std::min(state.left, state.rate * Seconds(time - state.as_of));
  record(state.pattern(), state.as_of, time, moved);
  state.left.value -= moved.value;
  state.as_of = time;
}

void ChannelOwner::record(PatternId pattern, StepTime from, StepTime to, Bytes bytes) {
  if (meter_ != nullptr) meter_->record(region_, pattern, from, to, bytes);
}

bool ChannelOwner::is_undisturbed(const Schedule& schedule) const {
  return std::ranges::all_of(schedule, [&](const Phase& phase) {
    const Epoch::Summary& load = epoch_->summary(phase.pattern);
    return load.rate.value > 0 && !load.leaves_region && !sharing_.is_contested(phase.pattern);
  });
}

Picoseconds ChannelOwner::notice(const StepContext& context, const State& state) const {
  return epoch_->crosses(state.id) ? context.lookahead() : Picoseconds{};
}

/// Starts the channel's next phase, no earlier than `at`, if there is one that is ready.
void ChannelOwner::advance(StepContext& context, State& state, StepTime at) {
  const Channel& channel = layout_.program.channels()[state.id];
  while (state.schedule == nullptr || state.phase == state.schedule->size()) {
    if (state.schedule != nullptr) complete(context, state, at);
    const Arrivals::Entry next = state.arrivals.next();
    if (next.posts < channel.posters.size()) return;
    state.schedule = &channel.operations[next.operation];
    state.phase = 0;
    state.started = at = std::max(at, next.latest);
  }
  state.left = (*state.schedule)[state.phase].all_bytes();
  state.as_of = at;
  state.offers.clear();
  ++state.run;
  launch(context, state);
}

void ChannelOwner::complete(StepContext& context, State& state, StepTime at) {
  const StepTime known = std::max(at, context.now() + notice(context, state));
  const std::uint32_t use = state.arrivals.next_use();
  for (const BranchId branch : layout_.branches.of(state.id)) {
    if (layout_.branches.waiters_of(branch).empty()) continue;
    context.send(layout_.branches.region_of(branch), known, message::Finished{branch, use, state.started});
  }
  if (state.keeps_uses) uses_.push_back({state.id, use, state.arrivals.next().operation, state.started, known});
  state.arrivals.pop();
  state.free_at = at;
  state.schedule = nullptr;
}

/// Tells the regions of the running phase. At a new epoch it does so again, for those that are new to it.
void ChannelOwner::launch(StepContext& context, State& state) {
  const message::Join join{state.pattern(), state.run};
  state.rate = state.offers.least(epoch_->summary(join.pattern).rate);
  state.joined = std::max(state.as_of, context.now() + notice(context, state));
  for (const RegionId region : epoch_->audience(state.id)) context.send(region, state.joined, join);
  if (!epoch_->crosses(state.id) && sharing_.is_contested(join.pattern)) context.send(region_, state.joined, join);
  state.wake = never<Picoseconds>;
  set_alarm(context, state);
}

/// An alarm that has become too early is left to ring, which is cheaper than a new one for each change of rate.
void ChannelOwner::set_alarm(StepContext& context, State& state) const {
  const StepTime end = state.end();
  const StepTime due = std::max(context.now(), end - notice(context, state));
  if (end == never<Picoseconds> || due >= state.wake) return;
  state.wake = due;
  context.send(region_, due, message::Due{state.id});
}

}  // namespace lightcone
