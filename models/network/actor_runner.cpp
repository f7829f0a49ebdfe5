#include "network/actor_runner.hpp"

namespace lightcone {

ActorRunner::ActorRunner(const Layout& layout, RegionId region, ChannelOwner& owner)
    : layout_(layout), owner_(owner), desks_(layout.branches.in(region).size()), accounts_(layout.program.accounts()) {
  for (const ActorId id : layout.actors.in(region)) {
    State& state = states_.emplace_back(State{id});
    for (const ChannelId channel : layout.program.actors()[id].channels) {
      const std::optional<BranchId> branch = layout.branches.find(channel, region);
      state.slots.push_back({branch.value_or(BranchId{}), branch ? layout.branches.place_of(*branch) : 0});
    }
  }
}

void ActorRunner::begin_epoch(StepContext& context, const Epoch& epoch, const Router& router) {
  horizon_ = epoch.end();
  for (State& state : states_) {
    state.speed = router.placement.speed_of(layout_.program.actors()[state.id].gpus, router.health);
    run(context, state);
  }
}

void ActorRunner::wake(StepContext& context, const message::Finished& finished) {
  Desk& desk = desks_[layout_.branches.place_of(finished.branch)];
  desk.finished = std::max(desk.finished, finished.use + 1);
  for (const ActorId waiter : layout_.branches.waiters_of(finished.branch)) {
    run(context, states_[layout_.actors.place_of(waiter)]);
  }
}

void ActorRunner::run(StepContext& context, State& state) {
  const Script& script = layout_.program.script_of(state.id);
  for (; state.next < script.size(); ++state.next, state.has_posted = false) {
    const Instruction& instruction = script[state.next];
    if (instruction.kind == Instruction::Kind::compute && !compute(state, instruction)) return;
    if (instruction.posts() && !std::exchange(state.has_posted, true)) post(context, state, instruction);
    if (instruction.waits() && !wait(context, state, instruction)) return;
  }
  if (!std::exchange(state.done, true)) finishes_.push_back({state.id, state.clock});
}

void ActorRunner::post(StepContext& context, State& state, const Instruction& instruction) {
  Slot& slot = state.slots[instruction.slot];
  const Branch& branch = layout_.branches[slot.branch];
  Desk& desk = desks_[slot.desk];
  message::Post post{branch.channel, slot.posted++, instruction.operation, branch.posters, state.clock};
  if (branch.posters > 1) {
    const Arrivals::Entry all = desk.arrivals.add(post.use, 1, post.operation, post.at);
    if (all.posts < branch.posters) return;
    desk.arrivals.pop();
    post.at = all.latest;
  }
  if (const RegionId owner = layout_.channels.region_of(post.channel); owner != context.self()) {
    context.send(owner, context.now() + context.lookahead(), post);
  } else if (const std::optional<StepTime> end = owner_.fold(post)) {
    desk.folded.push_back({post.use, *end});
  } else {
    owner_.post(context, post);
  }
}

bool ActorRunner::wait(const StepContext& context, State& state, const Instruction& instruction) {
  Slot& slot = state.slots[instruction.slot];
  Desk& desk = desks_[slot.desk];
  StepTime end = context.now();
  if (!desk.folded.empty() && desk.folded.front().use == slot.awaited) {
    end = desk.folded.front().end;
    desk.folded.pop_front();
  } else if (slot.awaited >= desk.finished) {
    return false;
  }
  ++slot.awaited;
  spend(state, instruction, std::max(state.clock, end));
  return true;
}

bool ActorRunner::compute(State& state, const Instruction& instruction) {
  const Seconds work = state.work_left ? *state.work_left : layout_.program.compute_time(state.id, state.next);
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

void ActorRunner::spend(State& state, const Instruction& instruction, StepTime until) {
  accounts_[instruction.account] += until - state.clock;
  state.clock = until;
}

}  // namespace lightcone
