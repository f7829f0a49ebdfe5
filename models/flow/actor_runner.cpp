// Connects a region's actors to their channels, and looks ahead in their scripts so that the engine's windows can be
// long.

#include "flow/actor_runner.hpp"

namespace lightcone {

ActorRunner::ActorRunner(const Decomposition& decomposition, RegionId region, ChannelOwner& owner,
                         const NetworkOptions& options)
    : decomposition_(decomposition), owner_(owner), timer_(decomposition.program, options) {
  channels_.reserve(decomposition.groups.in(region).size());
  for (const MemberGroupId id : decomposition.groups.in(region)) {
    const MemberGroup& group = decomposition.groups[id];
    const std::span<const ActorId> waiters = decomposition.groups.waiters_of(id);
    channels_.push_back({decomposition.channels.region_of(group.channel),
                         decomposition.channels.index_of(group.channel), group.posters, size32(waiters),
                         size32(waiters_)});
    for (const ActorId waiter : waiters) waiters_.push_back(decomposition.actors.index_of(waiter));
  }
  actors_.reserve(decomposition.actors.in(region).size());
  for (const ActorId id : decomposition.actors.in(region)) {
    ActorState& actor = actors_.emplace_back(ActorState{{decomposition.program, id, options}});
    if (!decomposition.running.contains(id)) actor.weight = 0;
    for (const ChannelId channel : decomposition.program.actors()[id].channels) {
      const std::optional<MemberGroupId> group = decomposition.groups.find(channel, region);
      const bool owned = group && decomposition.channels.region_of(channel) == region;
      actor.slots.push_back({{},
                             group ? decomposition.groups.index_of(*group) : 0,
                             owned ? decomposition.channels.index_of(channel) : none});
    }
  }
}

void ActorRunner::begin_epoch(StepContext& context, const Epoch& epoch, const Router& router) {
  timer_.begin_epoch(epoch.end());
  next_scan_ = StepTime::min();
  for (ActorState& actor : actors_) {
    const Actor& definition = decomposition_.program.actors()[actor.id];
    actor.speed = router.placement.speed_of(definition.gpus, router.health);
    for (std::size_t slot = 0; slot < actor.slots.size(); ++slot) {
      const ChannelId channel = definition.channels[slot];
      actor.slots[slot].crosses = channel.index < decomposition_.program.channels().size() && epoch.crosses(channel);
    }
    run(context, actor);
  }
}

void ActorRunner::wake(StepContext& context, const message::Finished& finished) {
  ChannelState& channel = channels_[finished.index];
  note_end(channel, finished.use, {finished.started, context.now()});
  for (const std::uint32_t waiter : std::span(waiters_).subspan(channel.first_waiter, channel.waiters))
    run(context, actors_[waiter]);
}

/// A bound that was found earlier still holds. So the scripts are scanned again only when half of its time has passed,
/// and not in every window.
StepTime ActorRunner::quiet_until(StepTime now, Picoseconds lookahead) {
  constexpr int least_windows_between = 8;
  if (now >= next_scan_) {
    next_crossing_ = never<Picoseconds>;
    for (const ActorState& actor : actors_) {
      next_crossing_ = next_crossing_post(actor, now, next_crossing_);
      if (next_crossing_ > now + (2 * lookahead)) continue;
      // This post comes too soon for a longer window, so the other actors need not be scanned.
      next_crossing_ = now;
      break;
    }
    next_scan_ = now + std::max((next_crossing_ - now) / 2, least_windows_between * lookahead);
  }
  while (!posts_under_way_.empty() && posts_under_way_.top() < now) posts_under_way_.pop();
  const StepTime quiet = next_crossing_ - lookahead;
  return posts_under_way_.empty() ? quiet : std::min(quiet, posts_under_way_.top() + lookahead);
}

/// Returns a lower bound, of at most `limit`, on the time of the actor's next post across regions. The actor must first
/// end its present wait, and then do the compute that lies before that post.
StepTime ActorRunner::next_crossing_post(const ActorState& actor, StepTime now, StepTime limit) const {
  constexpr std::size_t instructions_ahead = 64;
  constexpr double for_rounding = 0.999;
  if (actor.done || actor.work_left) return limit;
  const double slowness = for_rounding * std::min(1.0, decomposition_.program.least_slowness(actor.id));
  const std::span<const Instruction> rest = actor.script.subspan(actor.cursor.next + 1);
  StepTime time = std::max(actor.clock, now);
  for (const Instruction& instruction : rest.first(std::min(rest.size(), instructions_ahead))) {
    if (time >= limit || (instruction.posts() && actor.slots[instruction.slot].crosses)) return std::min(time, limit);
    if (instruction.kind == Instruction::Kind::compute) time = after(time, instruction.time * slowness);
  }
  return rest.size() > instructions_ahead ? std::min(time, limit) : limit;
}

void ActorRunner::anticipate(std::uint32_t index, int depth) const {
  constexpr std::size_t instructions_ahead = 8;
  if (depth > 4) return;
  const ChannelState& channel = channels_[index];
  if (depth == 0) {
    prefetch(&channel);
    return;
  }
  const ActorState& actor = actors_[waiters_[channel.first_waiter]];
  if (depth == 1) {
    prefetch(&actor);
    return;
  }
  if (depth == 2) prefetch(&decomposition_.program.actors()[actor.id]);
  const std::span<const Instruction> rest = actor.script.subspan(actor.cursor.next);
  int last_slot = -1;
  for (const Instruction& instruction : rest.first(std::min(rest.size(), instructions_ahead))) {
    if (!instruction.posts() || std::exchange(last_slot, instruction.slot) == instruction.slot) continue;
    const Slot& slot = actor.slots[instruction.slot];
    if (depth == 2) prefetch(&channels_[slot.channel]);
    if (slot.owned_index != none) owner_.anticipate_post(slot.owned_index, depth - 2);
  }
}

void ActorRunner::run(StepContext& context, ActorState& actor) {
  const auto channel_of = [&](const Instruction& instruction) -> ChannelState& {
    return channels_[actor.slots[instruction.slot].channel];
  };
  const auto on_post = [&](const Instruction& instruction, std::uint32_t use) {
    post(context, channel_of(instruction), use, instruction.operation, actor.clock);
  };
  const auto on_wait = [&](const Instruction& instruction, std::uint32_t use) {
    return take_ended(channel_of(instruction), use);
  };
  if (timer_.run(actor, actor.slots, on_post, on_wait) && decomposition_.running.contains(actor.id))
    finishes_.push_back({actor.id, actor.clock, actor.straggling});
}

void ActorRunner::post(StepContext& context, ChannelState& channel, std::uint32_t use, std::uint32_t operation,
                       StepTime at) {
  message::Post post{channel.index_at_owner, use, operation, channel.posters, at};
  if (channel.posters > 1) {
    const Arrivals::Entry all = channel.arrivals.add(use, 1, operation, at);
    if (all.posts < channel.posters) return;
    channel.arrivals.pop();
    post.at = all.latest;
  }
  if (channel.owner != context.self()) {
    // The owner needs the post only one lookahead before its time, to tell the other regions of the start.
    const StepTime arrival = std::max(context.now() + context.lookahead(), post.at - context.lookahead());
    posts_under_way_.push(arrival);
    context.send(channel.owner, arrival, post);
  } else if (const std::optional<Use> done = owner_.run_in_closed_form(post)) {
    note_end(channel, use, {done->start, done->end});
  } else {
    owner_.post(context, post);
  }
}

std::optional<OperationTimes> ActorRunner::take_ended(ChannelState& channel, std::uint32_t use) {
  const std::size_t index = use - channel.first_use;
  if (index >= channel.ended.size() || channel.ended[index].times.end == never<Picoseconds>) return std::nullopt;
  const OperationTimes times = channel.ended[index].times;
  if (--channel.ended[index].waiters_left == 0) {
    channel.ended.pop_front();
    ++channel.first_use;
  }
  return times;
}

/// Ends may be noted out of order: that of a use in closed form is known before that of the use ahead of it is
/// announced.
void ActorRunner::note_end(ChannelState& channel, std::uint32_t use, OperationTimes times) {
  while (channel.ended.size() <= use - channel.first_use) channel.ended.push_back({});
  channel.ended[use - channel.first_use] = {times, channel.waiters};
}

}  // namespace lightcone
