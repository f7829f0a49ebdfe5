// Runs the actors of the packet model, and collects their finishes and accounts into an outcome.

#include "packets/actor_runner.hpp"

namespace lightcone::packet {

ActorRunner::ActorRunner(const Program& program, const NetworkOptions& options)
    : program_(program),
      options_(options),
      timer_(program, options),
      foreground_(program.foreground().count),
      uses_(program.channels().size()) {
  actors_.reserve(program.actors().size());
  for (const ActorId id : program.actors().ids()) {
    actors_.push_back({{program, id, options}, std::vector<SlotCursor>(program.actors()[id].channels.size())});
    // These weights make each account a mean over the actors that are not background.
    actors_[id].weight = id.index < foreground_ ? 1.0 / foreground_ : 0;
  }
}

void ActorRunner::begin_epoch(const Router& router, StepTime end) {
  timer_.begin_epoch(end);
  for (const ActorId id : actors_.ids()) {
    actors_[id].speed = router.placement.speed_of(program_.actors()[id].gpus, router.health);
    run(id);
  }
}

void ActorRunner::end_use(ChannelId channel, const Use& use) {
  uses_[channel].push_back(use);
  for (const ActorId waiter : program_.channels()[channel].waiters) run(waiter);
}

void ActorRunner::run(ActorId id) {
  ActorState& actor = actors_[id];
  const std::vector<ChannelId>& channels = program_.actors()[id].channels;
  const auto post = [&](const Instruction& instruction, std::uint32_t use) {
    posts_.push_back({channels[instruction.slot], use, instruction.operation, instruction.account, actor.clock});
  };
  const auto take_ended = [&](const Instruction& instruction, std::uint32_t use) -> std::optional<OperationTimes> {
    const std::vector<Use>& ended = uses_[channels[instruction.slot]];
    if (use == ended.size() || ended[use].end == never<Picoseconds>) return std::nullopt;
    return OperationTimes{ended[use].start, ended[use].end};
  };
  if (!timer_.run(actor, actor.slots, post, take_ended) || id.index >= foreground_) return;
  ++done_;
  end_ = std::max(end_, actor.clock);
}

Outcome ActorRunner::outcome(const Team& team) const {
  Outcome outcome{.accounts = timer_.accounts(), .exposures = timer_.exposures()};
  for (const ActorState& actor : std::span(actors_.data(), foreground_)) {
    outcome.finishes.push_back(since_start(actor.clock));
    outcome.straggling.push_back(actor.straggling);
  }
  team.broadcast(outcome.finishes);
  team.broadcast(outcome.straggling);
  team.broadcast(outcome.accounts);
  team.broadcast(outcome.exposures);
  for (const Seconds finish : outcome.finishes) outcome.duration = std::max(outcome.duration, finish);
  if (!options_.keep_uses && options_.traced_actors.empty()) return outcome;

  IdVector<ChannelId, std::uint32_t> counts;
  std::vector<Use> uses;
  for (const std::vector<Use>& of_channel : uses_) {
    counts.push_back(size32(of_channel));
    uses.insert(uses.end(), of_channel.begin(), of_channel.end());
  }
  team.broadcast(counts);
  team.broadcast(uses);
  outcome.uses = UseTable(counts);
  for (auto use = uses.begin(); const ChannelId id : counts.ids()) {
    for (Use& kept : outcome.uses[id]) kept = *use++;
  }
  for (const auto& [actor, at] : team.gather(timer_.trace())) outcome.traces[actor].push_back(at);
  return outcome;
}

}  // namespace lightcone::packet
