#include "network/actor_runner.hpp"

namespace lightcone {

ActorRunner::ActorRunner(const Layout& layout, RegionId region, ChannelOwner& owner, const FlowOptions& options)
    : layout_(layout),
      owner_(owner),
      ignores_stragglers_(options.ignore_stragglers),
      accounts_(layout.program.accounts()),
      exposures_(accounts_.size()) {
  desks_.reserve(layout.branches.in(region).size());
  for (const BranchId id : layout.branches.in(region)) {
    const Branch& branch = layout.branches[id];
    const std::span<const ActorId> waiters = layout.branches.waiters_of(id);
    desks_.push_back({layout.channels.region_of(branch.channel), layout.channels.place_of(branch.channel),
                      branch.posters, size32(waiters), size32(waiters_)});
    for (const ActorId waiter : waiters) waiters_.push_back(layout.actors.place_of(waiter));
  }
  states_.reserve(layout.actors.in(region).size());
  for (const ActorId id : layout.actors.in(region)) {
    State& state = states_.emplace_back(
        State{id, std::ranges::binary_search(options.traced_actors, id), layout.program.script_of(id)});
    for (const ChannelId channel : layout.program.actors()[id].channels) {
      const std::optional<BranchId> branch = layout.branches.find(channel, region);
      const bool owned = branch && layout.channels.region_of(channel) == region;
      state.slots.push_back(
          {branch ? layout.branches.place_of(*branch) : 0, owned ? layout.channels.place_of(channel) : none});
    }
  }
}

void ActorRunner::begin_epoch(StepContext& context, const Epoch& epoch, const Router& router) {
  horizon_ = epoch.end();
  look_again_ = StepTime::min();
  for (State& state : states_) {
    const Actor& actor = layout_.program.actors()[state.id];
    state.speed = router.placement.speed_of(actor.gpus, router.health);
    for (std::size_t slot = 0; slot < state.slots.size(); ++slot) {
      const ChannelId channel = actor.channels[slot];
      state.slots[slot].crosses = channel.index < layout_.program.channels().size() && epoch.crosses(channel);
    }
    run(context, state);
  }
}

void ActorRunner::wake(StepContext& context, const message::Finished& finished) {
  Desk& desk = desks_[finished.place];
  note_end(desk, finished.use, finished.started, context.now());
  for (const std::uint32_t waiter : std::span(waiters_).subspan(desk.first_waiter, desk.waiters))
    run(context, states_[waiter]);
}

/// An old bound still holds, so the actors are looked at again only when it is half used up, and not in every window.
StepTime ActorRunner::quiet_until(StepTime now, Picoseconds lookahead) {
  constexpr int least_windows_between = 8;
  if (now >= look_again_) {
    next_crossing_ = never<Picoseconds>;
    for (const State& state : states_) {
      next_crossing_ = next_crossing_post(state, now, next_crossing_);
      if (next_crossing_ > now + (2 * lookahead)) continue;
      next_crossing_ = now;  // too soon to lengthen a window
      break;
    }
    look_again_ = now + std::max((next_crossing_ - now) / 2, least_windows_between * lookahead);
  }
  while (!posts_under_way_.empty() && posts_under_way_.top() < now) posts_under_way_.pop();
  const StepTime quiet = next_crossing_ - lookahead;
  return posts_under_way_.empty() ? quiet : std::min(quiet, posts_under_way_.top() + lookahead);
}

/// A time that it is no earlier than, up to `limit`: the actor must first end its wait, and do the compute between.
StepTime ActorRunner::next_crossing_post(const State& state, StepTime now, StepTime limit) const {
  constexpr std::size_t instructions_ahead = 64;
  constexpr double for_rounding = 0.999;
  if (state.done || state.work_left) return limit;
  const double slowness = for_rounding * std::min(1.0, layout_.program.least_slowness(state.id));
  const std::span<const Instruction> rest = state.script.subspan(state.next + 1);
  StepTime time = std::max(state.clock, now);
  for (const Instruction& instruction : rest.first(std::min(rest.size(), instructions_ahead))) {
    if (time >= limit || (instruction.posts() && state.slots[instruction.slot].crosses)) return std::min(time, limit);
    if (instruction.kind == Instruction::Kind::compute) time = after(time, instruction.time * slowness);
  }
  return rest.size() > instructions_ahead ? std::min(time, limit) : limit;
}

void ActorRunner::anticipate(std::uint32_t place, int depth) const {
  constexpr std::size_t instructions_ahead = 8;
  if (depth > 4) return;
  const Desk& desk = desks_[place];
  if (depth == 0) {
    prefetch(&desk);
    return;
  }
  const State& state = states_[waiters_[desk.first_waiter]];
  if (depth == 1) {
    desk.ended.anticipate();
    prefetch(&state);
    return;
  }
  if (depth == 2) prefetch(&layout_.program.actors()[state.id]);
  const std::span<const Instruction> rest = state.script.subspan(state.next);
  int last_slot = -1;
  for (const Instruction& instruction : rest.first(std::min(rest.size(), instructions_ahead))) {
    if (!instruction.posts() || std::exchange(last_slot, instruction.slot) == instruction.slot) continue;
    const Slot& slot = state.slots[instruction.slot];
    if (depth == 2) prefetch(&desks_[slot.desk]);
    if (slot.channel != none) owner_.anticipate_post(slot.channel, depth - 2);
  }
}

void ActorRunner::run(StepContext& context, State& state) {
  for (; state.next < state.script.size(); ++state.next, state.has_posted = false) {
    const Instruction& instruction = state.script[state.next];
    if (instruction.kind == Instruction::Kind::compute && !compute(state, instruction)) return;
    if (instruction.posts() && !std::exchange(state.has_posted, true)) post(context, state, instruction);
    if (instruction.waits() && !wait(state, instruction)) return;
    if (state.traced) marks_.push_back({state.id, state.clock});
  }
  if (!std::exchange(state.done, true)) finishes_.push_back({state.id, state.clock, state.straggling});
}

void ActorRunner::post(StepContext& context, State& state, const Instruction& instruction) {
  Slot& slot = state.slots[instruction.slot];
  Desk& desk = desks_[slot.desk];
  message::Post post{desk.channel, slot.posted++, instruction.operation, desk.posters, state.clock};
  if (desk.posters > 1) {
    const Arrivals::Entry all = desk.arrivals.add(post.use, 1, post.operation, post.at);
    if (all.posts < desk.posters) return;
    desk.arrivals.pop();
    post.at = all.latest;
  }
  if (desk.owner != context.self()) {
    // The owner needs it only in time to tell the others of the start.
    const StepTime arrival = std::max(context.now() + context.lookahead(), post.at - context.lookahead());
    posts_under_way_.push(arrival);
    context.send(desk.owner, arrival, post);
  } else if (const std::optional<Use> use = owner_.fold(post)) {
    note_end(desk, post.use, use->start, use->end);
  } else {
    owner_.post(context, post);
  }
}

bool ActorRunner::wait(State& state, const Instruction& instruction) {
  Slot& slot = state.slots[instruction.slot];
  Desk& desk = desks_[slot.desk];
  const std::size_t place = slot.awaited - desk.first_use;
  if (place >= desk.ended.size() || desk.ended[place].end == never<Picoseconds>) return false;
  Ended& use = desk.ended[place];
  exposures_[instruction.account] += exposure_of(state.clock, use.start, use.end);
  spend(state, instruction, std::max(state.clock, use.end));
  ++slot.awaited;
  if (--use.waiters_left == 0) {
    desk.ended.pop_front();
    ++desk.first_use;
  }
  return true;
}

bool ActorRunner::compute(State& state, const Instruction& instruction) {
  const Seconds work = state.work_left ? *state.work_left : draw_work(state, instruction);
  const StepTime end = state.speed > 0 ? after(state.clock, work / state.speed) : never<Picoseconds>;
  if (end <= horizon_ && end < never<Picoseconds>) {
    state.work_left.reset();
    spend(state, instruction, end);
    return true;
  }
  const StepTime until = std::max(state.clock, horizon_);
  state.work_left = std::max(Seconds{}, work - Seconds(until - state.clock) * state.speed);
  spend(state, instruction, until);
  return false;
}

Seconds ActorRunner::draw_work(State& state, const Instruction& instruction) const {
  const Seconds work = ignores_stragglers_ ? instruction.time : layout_.program.compute_time(state.id, state.next);
  state.straggling += work - instruction.time;
  return work;
}

/// A folded use is known to end before the one ahead of it is announced.
void ActorRunner::note_end(Desk& desk, std::uint32_t use, StepTime start, StepTime end) {
  while (desk.ended.size() <= use - desk.first_use) desk.ended.push_back({});
  desk.ended[use - desk.first_use] = {start, end, desk.waiters};
}

void ActorRunner::spend(State& state, const Instruction& instruction, StepTime until) {
  accounts_[instruction.account] += until - state.clock;
  state.clock = until;
}

}  // namespace lightcone
