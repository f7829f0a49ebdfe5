#include "network/actor_runner.hpp"

namespace lightcone {

ActorRunner::ActorRunner(const Layout& layout, RegionId region, ChannelOwner& owner)
    : layout_(layout), owner_(owner), accounts_(layout.program.accounts()) {
  for (const ActorId id : layout.actors.in(region)) {
    states_.push_back({id, std::vector<Slot>(layout.program.actors()[id].channels.size())});
  }
}

void ActorRunner::begin_epoch(StepContext& context, const Epoch& epoch, const Router& router) {
  horizon_ = epoch.end();
  for (State& state : states_) {
    state.speed = router.placement.speed_of(layout_.program.actors()[state.id].gpus, router.health);
    run(context, state);
  }
}

void ActorRunner::wake(StepContext& context, const Channel::Seat& seat) {
  State& state = states_[layout_.actors.place_of(seat.actor)];
  ++state.slots[seat.slot].unclaimed;
  run(context, state);
}

void ActorRunner::run(StepContext& context, State& state) {
  const Script& script = layout_.program.script_of(state.id);
  for (; state.next < script.size(); ++state.next) {
    if (!execute(context, state, script[state.next])) return;
  }
  if (!std::exchange(state.done, true)) finishes_.push_back({state.id, state.clock});
}

/// False if the instruction cannot be completed yet.
bool ActorRunner::execute(StepContext& context, State& state, const Instruction& instruction) {
  if (instruction.kind == Instruction::Kind::compute) return compute(state, instruction);
  Slot& slot = state.slots[instruction.slot];
  if (instruction.posts() && !state.has_posted) {
    const ChannelId channel = layout_.program.actors()[state.id].channels[instruction.slot];
    const message::Post post{channel, slot.posted++, instruction.operation, state.clock};
    if (const auto end = instruction.waits() ? owner_.fold(post) : std::nullopt) {
      spend(state, instruction, *end);
      return true;
    }
    if (const RegionId owner = layout_.channels.region_of(channel); owner == context.self()) {
      owner_.post(context, post);
    } else {
      context.send(owner, context.now() + context.lookahead(), post);
    }
    state.has_posted = true;
  }
  if (instruction.waits()) {
    if (slot.unclaimed == 0) return false;
    --slot.unclaimed;
    spend(state, instruction, std::max(state.clock, context.now()));
  }
  state.has_posted = false;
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
