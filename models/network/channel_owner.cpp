#include "network/channel_owner.hpp"

namespace lightcone {

ChannelOwner::ChannelOwner(const Layout& layout, RegionId region, LinkSharing& sharing, LinkMeter* meter,
                           const std::vector<bool>& kept)
    : layout_(layout), region_(region), sharing_(sharing), meter_(meter) {
  states_.reserve(layout.channels.in(region).size());
  for (const ChannelId id : layout.channels.in(region)) {
    const Channel& channel = layout.program.channels()[id];
    const std::uint32_t first_listener = size32(listeners_);
    std::optional<std::uint32_t> own_listener;
    for (const BranchId branch : layout.branches.of(id)) {
      if (layout.branches.waiters_of(branch).empty()) continue;
      listeners_.push_back({layout.branches.region_of(branch), layout.branches.place_of(branch)});
      if (listeners_.back().region == region) own_listener = listeners_.back().place;
    }
    states_.push_back({id, channel.patterns.first, size32(channel.posters), size32(first_phases_) - 1, first_listener,
                       size32(listeners_) - first_listener, own_listener, channel.is_private(), kept[id.index]});
    for (const Schedule& schedule : channel.operations)
      first_phases_.push_back(first_phases_.back() + size32(schedule));
  }
  phases_.reserve(first_phases_.back());
}

void ChannelOwner::begin_epoch(StepContext& context, const Epoch& epoch) {
  epoch_ = &epoch;
  phases_.clear();
  crossings_.clear();
  for (State& state : states_) {
    for (const Schedule& schedule : layout_.program.channels()[state.id].operations) {
      for (const Phase& phase : schedule) phases_.push_back(route(phase));
    }
    state.crosses = epoch.crosses(state.id);
    if (!state.running) continue;
    if (!state.crosses) state.offers.clear();
    launch(context, state);
  }
}

void ChannelOwner::end_epoch() {
  for (State& state : states_) {
    if (state.running) progress_to(state, epoch_->end());
  }
}

void ChannelOwner::post(StepContext& context, const message::Post& post) {
  State& state = states_[post.place];
  state.arrivals.add(post.use, post.posters, post.operation, post.at);
  if (!state.running) advance(context, state, state.free_at);
}

void ChannelOwner::hear(StepContext& context, const message::Offer& offer) {
  const ChannelId channel = layout_.program.channel_of(offer.pattern);
  if (layout_.channels.region_of(channel) != region_) return;
  State& state = state_of(channel);
  if (!state.running || state.run != offer.run || !state.crosses) return;
  // The first offers also stand for the time before the regions could know of the phase.
  if (const StepTime made = context.now() - context.lookahead(); made > state.joined) progress_to(state, made);
  state.offers.note(offer);
  state.rate = state.offers.least(phases_[state.phase].uncontended);
  set_alarm(context, state);
}

void ChannelOwner::set_rate(StepContext& context, const LinkSharing::LocalRate& change) {
  State& state = state_of(layout_.program.channel_of(change.pattern));
  if (state.rate == change.rate) return;
  progress_to(state, context.now());
  state.rate = change.rate;
  set_alarm(context, state);
}

void ChannelOwner::check(StepContext& context, const message::Due& due) {
  State& state = states_[due.place];
  if (state.wake != context.now()) return;
  state.wake = never<Picoseconds>;
  const StepTime soonest = context.now() + notice(context, state);
  const StepTime end = state.end();
  if (end > soonest) {
    set_alarm(context, state);
    return;
  }
  const RoutedPhase& phase = phases_[state.phase++];
  record(phase.pattern, state.as_of, end, state.left);
  const message::Leave leave{phase.pattern, state.run};
  if (state.crosses) {
    for (const RegionId region : epoch_->audience(state.id)) context.send(region, soonest, leave);
    leaving_until_ = std::max(leaving_until_, soonest);
    crossings_.erase(crossings_.find(state.joined));
  } else {
    sharing_.leave(context, leave);
  }
  advance(context, state, std::max(after(end, phase.delay), soonest));
}

std::optional<Use> ChannelOwner::fold(const message::Post& post) {
  State& state = states_[post.place];
  if (!state.is_private || state.arrivals.next_use() != post.use) return std::nullopt;
  const std::uint32_t operation = state.first_operation + post.operation;
  const std::span schedule(phases_.begin() + first_phases_[operation], phases_.begin() + first_phases_[operation + 1]);
  if (!std::ranges::all_of(schedule, &RoutedPhase::undisturbed)) return std::nullopt;
  const auto end_of = [](const RoutedPhase& phase, StepTime from) {
    return after(from, (phase.bytes / phase.uncontended) + phase.delay);
  };
  const StepTime start = std::max(post.at, state.free_at);
  Use use{state.id, post.use, post.operation, start, start};
  for (const RoutedPhase& phase : schedule) use.end = end_of(phase, use.end);
  if (use.end >= epoch_->end()) return std::nullopt;
  if (meter_ != nullptr) {
    StepTime from = start;
    for (const RoutedPhase& phase : schedule) {
      record(phase.pattern, from, after(from, phase.bytes / phase.uncontended), phase.bytes);
      from = end_of(phase, from);
    }
  }
  if (state.keeps_uses) uses_.push_back(use);
  state.arrivals.pop();
  state.free_at = use.end;
  return use;
}

void ChannelOwner::anticipate_post(std::uint32_t place, int depth) const {
  const State& state = states_[place];
  if (depth == 0) {
    prefetch(&state);
  } else if (depth == 1) {
    prefetch(&first_phases_[state.first_operation]);
    if (state.is_private && meter_ != nullptr) meter_->anticipate(state.pattern);
  } else if (depth == 2) {
    const RoutedPhase* first = phases_.data() + first_phases_[state.first_operation];
    prefetch(first, std::min<std::size_t>(state.is_private ? 4 : 1, phases_.data() + phases_.size() - first));
  }
}

void ChannelOwner::anticipate(const message::Due& due, int depth) const {
  const State& state = states_[due.place];
  if (depth == 0) {
    prefetch(&state);
    return;
  }
  if (depth == 1) {
    prefetch(phases_.data() + state.phase);
    prefetch(listeners_.data() + state.first_listener);
    if (meter_ != nullptr) meter_->anticipate(state.pattern);
  }
  sharing_.anticipate(state.pattern, depth - 1);
}

std::optional<PatternId> ChannelOwner::stuck() const {
  for (const State& state : states_) {
    if (state.running && phases_[state.phase].uncontended.value == 0) return phases_[state.phase].pattern;
  }
  return std::nullopt;
}

void ChannelOwner::progress_to(State& state, StepTime time) {
  if (time <= state.as_of) return;
  const Bytes moved = std::min(state.left, state.rate * Seconds(time - state.as_of));
  record(state.pattern, state.as_of, time, moved);
  state.left.value -= moved.value;
  state.as_of = time;
}

void ChannelOwner::record(PatternId pattern, StepTime from, StepTime to, Bytes bytes) {
  if (meter_ != nullptr) meter_->record(region_, pattern, from, to, bytes);
}

ChannelOwner::RoutedPhase ChannelOwner::route(const Phase& phase) const {
  const Epoch::Summary& load = epoch_->summary(phase.pattern);
  const bool contested = sharing_.is_contested(phase.pattern);
  const bool undisturbed = load.rate.value > 0 && !load.leaves_region && !contested;
  return {phase.pattern, contested, undisturbed, phase.all_bytes(), load.rate, phase.delay(load.latency)};
}

Picoseconds ChannelOwner::notice(const StepContext& context, const State& state) {
  return state.crosses ? context.lookahead() : Picoseconds{};
}

/// Starts the channel's next phase, no earlier than `at`, if there is one that is ready.
void ChannelOwner::advance(StepContext& context, State& state, StepTime at) {
  while (state.phase == state.end_phase) {
    if (state.running) complete(context, state, at);
    const Arrivals::Entry next = state.arrivals.next();
    if (next.posts < state.posters) return;
    state.running = true;
    state.phase = first_phases_[state.first_operation + next.operation];
    state.end_phase = first_phases_[state.first_operation + next.operation + 1];
    state.started = at = std::max(at, next.latest);
  }
  state.left = phases_[state.phase].bytes;
  state.as_of = at;
  state.offers.clear();
  ++state.run;
  launch(context, state);
}

void ChannelOwner::complete(StepContext& context, State& state, StepTime at) {
  const StepTime known = std::max(at, context.now() + notice(context, state));
  const std::uint32_t use = state.arrivals.next_use();
  for (const auto& [region, place] : std::span(listeners_).subspan(state.first_listener, state.listeners))
    context.send(region, known, message::Finished{place, use, state.started});
  if (state.keeps_uses) uses_.push_back({state.id, use, state.arrivals.next().operation, state.started, known});
  state.arrivals.pop();
  state.free_at = at;
  state.running = false;
}

/// Tells the regions of the running phase. At a new epoch it does so again, for those that are new to it.
void ChannelOwner::launch(StepContext& context, State& state) {
  const RoutedPhase& phase = phases_[state.phase];
  state.pattern = phase.pattern;
  const message::Join join{phase.pattern, state.run};
  state.rate = state.offers.least(phase.uncontended);
  state.joined = std::max(state.as_of, context.now() + notice(context, state));
  if (state.crosses) {
    for (const RegionId region : epoch_->audience(state.id)) context.send(region, state.joined, join);
    crossings_.insert(state.joined);
  } else if (phase.contested) {
    context.send(region_, state.joined, join);
  }
  state.wake = never<Picoseconds>;
  set_alarm(context, state);
}

/// An alarm that has become too early is left to ring, which is cheaper than a new one for each change of rate.
void ChannelOwner::set_alarm(StepContext& context, State& state) const {
  const StepTime end = state.end();
  const StepTime due = std::max(context.now(), end - notice(context, state));
  if (end == never<Picoseconds> || due >= state.wake) return;
  state.wake = due;
  context.send(region_, due, message::Due{static_cast<std::uint32_t>(&state - states_.data())});
}

}  // namespace lightcone
