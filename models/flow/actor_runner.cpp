// Connects a region's actors to their channels, and looks ahead in their scripts so that the engine's windows can be
// long.

#include "flow/actor_runner.hpp"

#include <algorithm>
#include <utility>

namespace lightcone {

ActorRunner::ActorRunner(const Decomposition& decomposition, RegionId region, ChannelOwner& owner,
                         const NetworkOptions& options)
    : decomposition_(decomposition),
      region_(region),
      owner_(owner),
      timer_(decomposition.program, options),
      channels_(decomposition.channels.in(region).size() + decomposition.guests_in(region).size()),
      owned_(size32(decomposition.channels.in(region))) {
  const Program& program = decomposition.program;
  for (const Guests& guests : decomposition.guests_in(region)) {
    foreign_.push_back({decomposition.channels.region_of(guests.channel),
                        decomposition.channels.index_of(guests.channel), guests.posters});
  }
  actors_.reserve(decomposition.actors.in(region).size());
  for (const ActorId id : decomposition.actors.in(region)) {
    ActorState& actor = actors_.emplace_back(ActorState{{program, id, options}});
    if (!decomposition.running.contains(id)) actor.weight = 0;
    actor.slots.resize(program.slots_of(id).size());
    decomposition.for_each_slot(id, [&](std::size_t slot, const SlotUse&, ChannelId channel) {
      actor.slots[slot].channel = index_of(channel);
    });
  }
  list_waiters();
  for (std::uint32_t index = 0; index < actors_.size(); ++index) {
    decomposition.for_each_slot(actors_[index].id, [&](std::size_t place, const SlotUse& use, ChannelId id) {
      Slot& slot = actors_[index].slots[place];
      slot.is_private = use.posts > 0 && program.outlines()[id].posters == 1 && channels_[slot.channel].waiters == 1 &&
                        channels_[slot.channel].first_waiter == index && decomposition.guests_of(id).empty();
    });
  }
}

std::uint32_t ActorRunner::index_of(ChannelId channel) const {
  if (decomposition_.channels.region_of(channel) == region_) return decomposition_.channels.index_of(channel);
  const std::vector<Guests>& guests = decomposition_.guests_in(region_);
  return owned_ + (std::ranges::lower_bound(guests, channel, {}, &Guests::channel) - guests.begin());
}

void ActorRunner::list_waiters() {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> further;
  for (std::uint32_t index = 0; index < actors_.size(); ++index) {
    decomposition_.for_each_slot(actors_[index].id, [&](std::size_t slot, const SlotUse& use, ChannelId) {
      if (!use.waits) return;
      const std::uint32_t channel = actors_[index].slots[slot].channel;
      if (channels_[channel].waiters++ == 0) {
        channels_[channel].first_waiter = index;
      } else {
        further.emplace_back(channel, index);
      }
    });
  }
  std::ranges::sort(further);
  for (const auto& [channel, actor] : further) {
    further_waiters_.push_back(actor);
    // The channel's last waiter leaves this at its second.
    channels_[channel].second_waiter = size32(further_waiters_) - (channels_[channel].waiters - 1);
  }
}

void ActorRunner::begin_epoch(StepContext& context, const Epoch& epoch, const Router& router) {
  timer_.begin_epoch(epoch.end());
  next_scan_ = StepTime::min();
  bounds_.assign(actors_.size(), StepTime::min());
  for (ActorState& actor : actors_) {
    actor.speed = router.placement.speed_of(decomposition_.program.actors()[actor.id].gpus, router.health);
    decomposition_.for_each_slot(actor.id, [&](std::size_t slot, const SlotUse&, ChannelId channel) {
      actor.slots[slot].crosses = epoch.crosses(channel);
    });
    run(context, actor);
  }
}

void ActorRunner::wake(StepContext& context, const message::Finished& finished) {
  wake(context, ChannelOwner::Ended{index_of(finished.channel), finished.use, {finished.started, context.now()}});
}

void ActorRunner::wake(StepContext& context, const ChannelOwner::Ended& ended) {
  ChannelState& channel = channels_[ended.index];
  if (channel.waiters == 0) return;
  note_end(channel, ended.use, ended.times);
  run(context, actors_[channel.first_waiter]);
  for (const std::uint32_t waiter : std::span(further_waiters_).subspan(channel.second_waiter, channel.waiters - 1))
    run(context, actors_[waiter]);
}

/// A bound that was found earlier still holds. So the scripts are scanned again only when half of its time has passed,
/// and not in every window.
StepTime ActorRunner::quiet_until(StepTime now, Picoseconds lookahead) {
  constexpr int least_windows_between = 8;
  if (now >= next_scan_) {
    next_crossing_ = never<Picoseconds>;
    for (std::size_t index = 0; index < actors_.size(); ++index) {
      if (bounds_[index] >= next_crossing_) continue;
      bounds_[index] = next_crossing_post(actors_[index], now);
      next_crossing_ = std::min(next_crossing_, bounds_[index]);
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

/// Returns a lower bound on the time of the actor's next post across regions. The actor must first end its present
/// wait, and then do the compute that lies before that post.
StepTime ActorRunner::next_crossing_post(const ActorState& actor, StepTime now) const {
  constexpr std::size_t instructions_ahead = 64;
  constexpr double for_rounding = 0.999;
  if (actor.done || actor.work_left) return never<Picoseconds>;
  const double slowness =
      for_rounding * std::min(1.0, actor.pace.slowness * decomposition_.program.stragglers().least_noise());
  const std::span<const Instruction> rest = actor.script.subspan(actor.cursor.next + 1);
  StepTime time = std::max(actor.clock, now);
  for (const Instruction& instruction : rest.first(std::min(rest.size(), instructions_ahead))) {
    if (instruction.posts() && actor.slots[instruction.slot].crosses) return time;
    if (instruction.kind == Instruction::Kind::compute) time = after(time, instruction.time * slowness);
  }
  return rest.size() > instructions_ahead ? time : never<Picoseconds>;
}

/// The first waiter runs on only if it is waiting for this very channel.
void ActorRunner::anticipate(std::uint32_t index, int depth) const {
  constexpr std::size_t instructions_ahead = 8;
  const ChannelState& channel = channels_[index];
  if (depth == 0) prefetch(&channel);
  if (depth == 0 || channel.waiters == 0) return;
  const ActorState& actor = actors_[channel.first_waiter];
  if (depth == 1) {
    prefetch(&actor);
    return;
  }
  const std::span<const Instruction> rest = actor.script.subspan(actor.cursor.next);
  if (rest.empty() || !rest[0].waits() || actor.slots[rest[0].slot].channel != index) return;
  for (const Instruction& instruction : rest.subspan(1, std::min(rest.size() - 1, instructions_ahead))) {
    if (!instruction.posts()) continue;
    const Slot& slot = actor.slots[instruction.slot];
    if (depth == 2 && slot.is_private) prefetch(&channels_[slot.channel]);
    if (slot.channel < owned_) owner_.anticipate_post(slot.channel, instruction.operation, depth - 2);
  }
}

void ActorRunner::run(StepContext& context, ActorState& actor) {
  const auto on_post = [&](const Instruction& instruction, std::uint32_t use) {
    post(context, actor.slots[instruction.slot], use, instruction.operation, actor.clock);
  };
  const auto on_wait = [&](const Instruction& instruction, std::uint32_t use) {
    return take_ended(channels_[actor.slots[instruction.slot].channel], use);
  };
  if (timer_.run(actor, actor.slots, on_post, on_wait) && decomposition_.running.contains(actor.id))
    finishes_.push_back({actor.id, actor.clock, actor.straggling});
}

void ActorRunner::post(StepContext& context, const Slot& slot, std::uint32_t use, std::uint32_t operation,
                       StepTime at) {
  const message::Post post{slot.channel, use, operation, 1, at};
  if (slot.channel >= owned_) {
    post_away(context, foreign_[slot.channel - owned_], post);
  } else if (const auto times = slot.is_private ? owner_.run_in_closed_form(post) : std::nullopt) {
    note_end(channels_[slot.channel], use, *times);
  } else {
    owner_.post(context, post);
  }
}

void ActorRunner::post_away(StepContext& context, ForeignChannel& channel, const message::Post& post) {
  const Arrivals::Entry all = channel.arrivals.add(post.use, 1, post.operation, post.at);
  if (all.posts < channel.posters) return;
  channel.arrivals.pop();
  // The owner needs the post only one lookahead before its time, to tell the other regions of the start.
  const StepTime arrival = std::max(context.now() + context.lookahead(), all.latest - context.lookahead());
  posts_under_way_.push(arrival);
  context.send(channel.owner, arrival,
               message::Post{channel.index_at_owner, post.use, post.operation, all.posts, all.latest});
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
