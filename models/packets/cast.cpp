#include "packets/cast.hpp"

namespace lightcone::packet {

Cast::Cast(const Program& program, std::uint32_t background, const FlowOptions& options)
    : program_(program),
      options_(options),
      leads_(size32(program.actors()) - background),
      uses_(program.channels().size()),
      accounts_(program.accounts()),
      exposures_(program.accounts()) {
  for (const ActorId id : program.actors().ids()) {
    states_.push_back({std::vector<Slot>(program.actors()[id].channels.size()),
                       std::ranges::binary_search(options.traced_actors, id), id.index < leads_ ? 1.0 / leads_ : 0});
    if (program.script_of(id).empty()) ++done_;
  }
}

void Cast::begin_epoch(const Router& router, StepTime end) {
  horizon_ = end;
  for (const ActorId id : states_.ids()) {
    states_[id].speed = router.placement.speed_of(program_.actors()[id].gpus, router.health);
    run(id);
  }
}

void Cast::end_use(const Use& use) {
  uses_[use.channel].push_back(use);
  for (const Channel::Seat& waiter : program_.channels()[use.channel].waiters) run(waiter.actor);
}

void Cast::run(ActorId id) {
  State& state = states_[id];
  const Script& script = program_.script_of(id);
  while (state.next < script.size()) {
    const Instruction& instruction = script[state.next];
    if (instruction.posts() && !std::exchange(state.has_posted, true)) {
      posts_.push_back({program_.actors()[id].channels[instruction.slot], state.slots[instruction.slot].posted++,
                        instruction.operation, instruction.account, state.clock});
    }
    const std::optional<StepTime> end = instruction.waits()   ? wait(id, instruction)
                                        : instruction.posts() ? state.clock
                                                              : compute(id, instruction);
    if (!end) return;
    spend(state, instruction, *end);
    if (state.traced) marks_.push_back({id, *end});
    state.has_posted = false;
    if (++state.next < script.size() || id.index >= leads_) continue;
    ++done_;
    end_ = std::max(end_, state.clock);
  }
}

std::optional<StepTime> Cast::compute(ActorId id, const Instruction& instruction) {
  State& state = states_[id];
  if (!state.work_left) {
    const bool is_steady = options_.ignore_stragglers || id.index >= leads_;
    state.work_left = is_steady ? instruction.time : program_.compute_time(id, state.next);
    state.straggling += *state.work_left - instruction.time;
  }
  const StepTime end = state.speed > 0 ? after(state.clock, *state.work_left / state.speed) : never<Picoseconds>;
  if (end <= horizon_ && end < never<Picoseconds>) {
    state.work_left.reset();
    return end;
  }
  const StepTime until = std::max(state.clock, horizon_);
  state.work_left = std::max(Seconds{}, *state.work_left - (Seconds(until - state.clock) * state.speed));
  spend(state, instruction, until);
  return std::nullopt;
}

std::optional<StepTime> Cast::wait(ActorId id, const Instruction& instruction) {
  const StepTime clock = states_[id].clock;
  const double share = states_[id].share;
  std::uint32_t& awaited = states_[id].slots[instruction.slot].awaited;
  const std::vector<Use>& ended = uses_[program_.actors()[id].channels[instruction.slot]];
  if (awaited == ended.size() || ended[awaited].end == never<Picoseconds>) return std::nullopt;
  const Use& use = ended[awaited++];
  exposures_[instruction.account] += exposure_of(clock, use.start, use.end) * share;
  return std::max(clock, use.end);
}

void Cast::spend(State& state, const Instruction& instruction, StepTime until) {
  accounts_[instruction.account] += Seconds(until - std::exchange(state.clock, until)) * state.share;
}

Outcome Cast::outcome(const Team& team) const {
  Outcome outcome{.accounts = accounts_, .exposures = exposures_};
  for (const State& state : std::span(states_.data(), leads_)) {
    outcome.finishes.push_back(since_start(state.clock));
    outcome.straggling.push_back(state.straggling);
  }
  team.broadcast(outcome.finishes);
  team.broadcast(outcome.straggling);
  team.broadcast(outcome.accounts);
  team.broadcast(outcome.exposures);
  for (const Seconds finish : outcome.finishes) outcome.duration = std::max(outcome.duration, finish);
  if (!options_.keep_uses && options_.traced_actors.empty()) return outcome;

  std::vector<Use> uses;
  for (const std::vector<Use>& of_channel : uses_) uses.insert(uses.end(), of_channel.begin(), of_channel.end());
  outcome.uses.resize(uses_.size());
  for (const Use& use : team.gather(std::move(uses))) outcome.uses[use.channel].push_back(use);
  for (const auto& [actor, at] : team.gather(marks_)) outcome.traces[actor].push_back(at);
  return outcome;
}

}  // namespace lightcone::packet
