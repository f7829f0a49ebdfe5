// Takes each of a region's channels through its operations and their phases.

#include "flow/channel_owner.hpp"

#include <algorithm>
#include <utility>

namespace lightcone {

ChannelOwner::ChannelOwner(const Decomposition& decomposition, RegionId region, LinkSharing& sharing,
                           RegionMeter* meter, UseTable* uses)
    : decomposition_(decomposition), region_(region), sharing_(sharing), meter_(meter), uses_(uses) {
  channels_.reserve(decomposition.channels.in(region).size());
  std::uint32_t operations = 0;
  std::size_t phases = 0;
  for (const ChannelId id : decomposition.channels.in(region)) {
    channels_.push_back({.id = id,
                         .posters = decomposition.program.outlines()[id].posters,
                         .first_operation = operations,
                         .keeps_uses = uses != nullptr && !(*uses)[id].empty()});
    for (const Schedule& schedule : decomposition.program.plan_of(id).operations) {
      ++operations;
      phases += schedule.size();
    }
  }
  operations_.reserve(operations);
  phases_.reserve(phases);
}

void ChannelOwner::begin_epoch(StepContext& context, const Epoch& epoch) {
  epoch_ = &epoch;
  operations_.clear();
  phases_.clear();
  joins_.clear();
  std::uint32_t first_place = 0;
  for (ChannelState& state : channels_) {
    const IdRange<PatternId> patterns = decomposition_.patterns_of(state.id);
    for (const Schedule& schedule : decomposition_.program.plan_of(state.id).operations)
      add_operation(schedule, patterns.first, first_place);
    state.first_place = std::exchange(first_place, first_place + patterns.count);
    state.crosses = epoch.crosses(state.id);
    if (state.crosses && state.crossing == none) {
      state.crossing = size32(crossings_);
      crossings_.push_back({.guests = decomposition_.guests_of(state.id)});
    }
    if (!state.crosses && state.crossing != none) crossings_[state.crossing].offers.clear();
    if (state.running) announce_phase(context, state);
  }
}

void ChannelOwner::add_operation(const Schedule& schedule, PatternId first_pattern, std::uint32_t first_place) {
  StepTime end{};
  for (const Phase& phase : schedule) {
    const PatternId pattern = first_pattern + phase.pattern.index;
    const std::uint32_t place = first_place + phase.pattern.index;
    const Epoch::LoadSummary& load = epoch_->summaries(region_)[place];
    const std::optional<MaxMin::Index> contested = sharing_.contested_variable(pattern);
    phases_.push_back(
        {pattern, place, contested.value_or(none), phase.all_bytes(), load.rate, phase.delay(load.latency)});
    const bool undisturbed = load.rate.value > 0 && !load.leaves_region && !contested;
    end = undisturbed ? after(end, uncontended_time(phase, load.rate, load.latency)) : never<Picoseconds>;
  }
  operations_.push_back({size32(phases_) - size32(schedule), size32(phases_), end.time_since_epoch()});
}

void ChannelOwner::end_epoch() {
  for (ChannelState& state : channels_) {
    if (state.running) progress_to(state, epoch_->end());
  }
}

void ChannelOwner::post(StepContext& context, const message::Post& post) {
  ChannelState& state = channels_[post.index];
  state.arrivals.add(post.use, post.posters, post.operation, post.at);
  if (!state.running) start_next_phase(context, state, state.since);
}

void ChannelOwner::receive(StepContext& context, const message::Offer& offer) {
  const ChannelId channel = decomposition_.channel_of(offer.pattern);
  if (decomposition_.channels.region_of(channel) != region_) return;
  ChannelState& state = state_of(channel);
  if (!state.running || state.run != offer.run || !state.crosses) return;
  Crossing& crossing = crossings_[state.crossing];
  // An offer counts from when it was made. The first offers also cover the time before the regions knew of the phase.
  if (const StepTime made = context.now() - context.lookahead(); made > crossing.joined) progress_to(state, made);
  crossing.offers.note(offer);
  state.rate = crossing.offers.least(phases_[state.phase].uncontended);
  set_timer(context, state);
}

void ChannelOwner::set_rate(StepContext& context, const LinkSharing::LocalRate& change) {
  ChannelState& state = state_of(decomposition_.channel_of(change.pattern));
  if (state.rate == change.rate) return;
  progress_to(state, context.now());
  state.rate = change.rate;
  set_timer(context, state);
}

void ChannelOwner::check_end(StepContext& context, const message::CheckEnd& check) {
  ChannelState& state = channels_[check.index];
  if (state.timer_at != context.now()) return;
  state.timer_at = never<Picoseconds>;
  const StepTime soonest = context.now() + lead_time(context, state);
  const StepTime end = state.end();
  if (end > soonest) {
    set_timer(context, state);
    return;
  }
  const RoutedPhase& phase = phases_[state.phase++];
  record(phase, state.updated_at, end, state.left);
  const message::Leave leave{phase.pattern, state.run};
  if (state.crosses) {
    for (const RegionId region : epoch_->participants(state.id)) context.send(region, soonest, leave);
    leaving_until_ = std::max(leaving_until_, soonest);
    joins_.erase(joins_.find(crossings_[state.crossing].joined));
  } else if (phase.variable == none || !sharing_.release(phase.variable)) {
    sharing_.leave(context, leave);
  }
  start_next_phase(context, state, std::max(after(end, phase.delay), soonest));
}

std::optional<OperationTimes> ChannelOwner::run_in_closed_form(const message::Post& post) {
  ChannelState& state = channels_[post.index];
  if (state.arrivals.next_use() != post.use) return std::nullopt;
  const RoutedOperation& operation = operations_[state.first_operation + post.operation];
  const StepTime start = std::max(post.at, state.since);
  const StepTime end = start + operation.undisturbed;
  if (end >= epoch_->end()) return std::nullopt;
  if (meter_ != nullptr) {
    StepTime from = start;
    for (std::uint32_t index = operation.first_phase; index < operation.end_phase; ++index) {
      const RoutedPhase& phase = phases_[index];
      const Seconds moving = phase.bytes / phase.uncontended;
      record(phase, from, after(from, moving), phase.bytes);
      from = after(from, moving + phase.delay);
    }
  }
  if (state.keeps_uses) (*uses_)[state.id][post.use] = {post.use, post.operation, start, end};
  state.arrivals.pop();
  state.since = end;
  return OperationTimes{start, end};
}

std::optional<PatternId> ChannelOwner::stuck() const {
  for (const ChannelState& state : channels_) {
    if (state.running && phases_[state.phase].uncontended.value == 0) return phases_[state.phase].pattern;
  }
  return std::nullopt;
}

void ChannelOwner::progress_to(ChannelState& state, StepTime time) {
  if (time <= state.updated_at) return;
  const Bytes moved = std::min(state.left, state.rate * Seconds(time - state.updated_at));
  record(phases_[state.phase], state.updated_at, time, moved);
  state.left.value -= moved.value;
  state.updated_at = time;
}

Picoseconds ChannelOwner::lead_time(const StepContext& context, const ChannelState& state) {
  return state.crosses ? context.lookahead() : Picoseconds{};
}

/// Starts the channel's next phase, no earlier than `at`. If the running operation has no phase left, it ends that, and
/// goes on to the next operation if all its posts are in.
void ChannelOwner::start_next_phase(StepContext& context, ChannelState& state, StepTime at) {
  while (state.phase == state.end_phase) {
    if (state.running) end_operation(context, state, at);
    const Arrivals::Entry next = state.arrivals.next();
    if (next.posts < state.posters) return;
    state.running = true;
    const RoutedOperation& operation = operations_[state.first_operation + next.operation];
    state.phase = operation.first_phase;
    state.end_phase = operation.end_phase;
    state.since = at = std::max(at, next.latest);
  }
  state.left = phases_[state.phase].bytes;
  state.updated_at = at;
  if (state.crosses) crossings_[state.crossing].offers.clear();
  ++state.run;
  announce_phase(context, state);
}

/// An end after that of the epoch is an event for this region's waiters too, since they must not run on before it.
void ChannelOwner::end_operation(StepContext& context, ChannelState& state, StepTime at) {
  const StepTime announced = std::max(at, context.now() + lead_time(context, state));
  const message::Finished finished{state.id, state.arrivals.next_use(), state.since};
  if (announced < epoch_->end()) {
    ended_.push_back({index_of(state), finished.use, {state.since, announced}});
  } else {
    context.send(region_, announced, finished);
  }
  for (const Guests& guests : state.crosses ? crossings_[state.crossing].guests : std::span<const Guests>()) {
    if (guests.wait) context.send(guests.region, announced, finished);
  }
  if (state.keeps_uses)
    (*uses_)[state.id][finished.use] = {finished.use, state.arrivals.next().operation, state.since, announced};
  state.arrivals.pop();
  state.since = at;
  state.running = false;
}

/// Tells the regions that the running phase joins their links. It is called again in a new epoch, since the new routes
/// may reach other regions.
void ChannelOwner::announce_phase(StepContext& context, ChannelState& state) {
  const RoutedPhase& phase = phases_[state.phase];
  state.rate = phase.uncontended;
  const message::Join join{phase.pattern, state.run};
  const StepTime joined = std::max(state.updated_at, context.now() + lead_time(context, state));
  if (state.crosses) {
    Crossing& crossing = crossings_[state.crossing];
    state.rate = crossing.offers.least(phase.uncontended);
    crossing.joined = joined;
    for (const RegionId region : epoch_->participants(state.id)) context.send(region, joined, join);
    joins_.insert(joined);
  } else if (phase.variable != none) {
    sharing_.announce(context, phase.variable, join, joined, state.end());
  }
  state.timer_at = never<Picoseconds>;
  set_timer(context, state);
}

/// Sets a timer for the end of the running phase, unless an earlier one is pending. A timer that fires too early just
/// sets the next, which is cheaper than a new timer for each change of rate.
void ChannelOwner::set_timer(StepContext& context, ChannelState& state) const {
  const StepTime end = state.end();
  const StepTime due = std::max(context.now(), end - lead_time(context, state));
  if (end == never<Picoseconds> || due >= state.timer_at) return;
  state.timer_at = due;
  context.send(region_, due, message::CheckEnd{index_of(state)});
}

}  // namespace lightcone
