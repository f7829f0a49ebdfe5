// Builds programs, joins them, spells out their channels, and gives the time of each compute.

#include "program/program.hpp"

#include <algorithm>
#include <stdexcept>

namespace lightcone {

void PatternList::add(const Pattern& pattern, NodeShift shift) {
  if (shift.gpus == 0) {
    all_.push_back(&pattern);
    return;
  }
  auto shifted = std::make_unique<Pattern>(pattern);
  for (Transfer& transfer : shifted->transfers) transfer = shift(transfer);
  all_.push_back(shifted_.emplace_back(std::move(shifted)).get());
}

PlanId Program::add_plan(ChannelPlan plan) {
  const PlanId id = plans_.next_id();
  plans_.push_back(std::make_shared<const Plan>(Plan{.given = std::move(plan)}));
  return id;
}

PlanId Program::defer_plan(std::function<ChannelPlan()> make) {
  const PlanId id = plans_.next_id();
  plans_.push_back(std::make_shared<const Plan>(Plan{.make = std::move(make)}));
  return id;
}

ChannelId Program::add_channel_from(PlanId plan, NodeShift shift, std::uint8_t priority) {
  whole_.forget();
  const ChannelId id = outlines_.next_id();
  outlines_.push_back({.plan = plan, .shift = shift, .priority = priority});
  return id;
}

ChannelId Program::add_channel(std::vector<Pattern> patterns, std::vector<Schedule> operations, std::uint8_t priority) {
  return add_channel_from(add_plan({std::move(patterns), std::move(operations)}), {}, priority);
}

ScriptId Program::add_script(Script script) {
  const ScriptId id = scripts_.next_id();
  std::vector<SlotUse>& uses = slot_uses_.emplace_back();
  std::vector<Seconds>& compute_before = compute_before_.emplace_back(1);
  for (const Instruction& instruction : script) {
    compute_before.push_back(compute_before.back() + instruction.time);
    accounts_ = std::max<std::size_t>(accounts_, instruction.account + 1);
    if (instruction.kind == Instruction::Kind::compute) continue;
    uses.resize(std::max<std::size_t>(uses.size(), instruction.slot + 1));
    SlotUse& use = uses[instruction.slot];
    use.waits |= instruction.waits();
    if (!instruction.posts()) continue;
    ++use.posts;
    use.accounts[instruction.operation] = std::max(use.accounts[instruction.operation], instruction.account);
  }
  scripts_.push_back(std::move(script));
  return id;
}

void Program::add_actor(Actor actor) {
  whole_.forget();
  const std::vector<SlotUse>& uses = slot_uses_[actor.script];
  for (std::size_t slot = 0; slot < uses.size(); ++slot) {
    if (uses[slot].posts == 0) continue;
    ChannelOutline& outline = outlines_[actor.channels[slot]];
    ++outline.posters;
    outline.uses = uses[slot].posts;
  }
  actors_.push_back(std::move(actor));
  paces_.emplace_back();
}

IdRange<ActorId> Program::append(const Program& other) {
  if (&other == this) throw std::logic_error("a program was appended to itself");
  if (std::ranges::any_of(other.paces_, [](Pace pace) { return pace.groups > 0; }))
    throw std::logic_error("an appended program would lose its stragglers");
  const PlanId first_plan = plans_.next_id();
  const ChannelId first_channel = outlines_.next_id();
  const ScriptId first_script = scripts_.next_id();
  const IdRange<ActorId> added{actors_.next_id(), size32(other.actors_)};
  plans_.insert(plans_.end(), other.plans_.begin(), other.plans_.end());
  for (const ChannelOutline& outline : other.outlines_)
    add_channel_from(first_plan + outline.plan.index, outline.shift, outline.priority);
  for (const Script& script : other.scripts_) add_script(script);
  for (Actor actor : other.actors_) {
    actor.script = first_script + actor.script.index;
    for (ChannelId& channel : actor.channels) channel = first_channel + channel.index;
    add_actor(std::move(actor));
  }
  return added;
}

void Program::append_background(const Program& other) { background_actors_ += append(other).count; }

void Program::set_stragglers(const Stragglers& stragglers) {
  stragglers_ = stragglers;
  for (const ActorId id : actors_.ids())
    paces_[id] = {stragglers.lasting_slowness(actors_[id].gpus), actors_[id].groups};
}

double Program::uses() const {
  std::uint64_t sum = 0;
  for (const ChannelOutline& outline : outlines_) sum += outline.uses;
  return static_cast<double>(sum);
}

const ChannelPlan& Program::plan_of(ChannelId channel) const {
  const Plan& plan = *plans_[outlines_[channel].plan];
  return plan.make ? plan.made.get(plan.make) : plan.given;
}

Program::Whole Program::spell_out() const {
  Whole whole;
  whole.channels.reserve(outlines_.size());
  for (const ChannelId id : outlines_.ids()) {
    const ChannelOutline& outline = outlines_[id];
    const ChannelPlan& plan = plan_of(id);
    const IdRange<PatternId> range{whole.pattern_channels.next_id(), size32(plan.patterns)};
    for (const Pattern& pattern : plan.patterns) whole.patterns.add(pattern, outline.shift);
    whole.pattern_channels.resize(whole.patterns.size(), id);
    whole.channels.push_back({range, plan.operations, {}, {}, outline.uses, outline.priority});
    for (Schedule& schedule : whole.channels.back().operations) {
      for (Phase& phase : schedule) phase.pattern = range[phase.pattern.index];
    }
  }
  for (const ActorId id : actors_.ids()) {
    const std::span<const SlotUse> uses = slots_of(id);
    for (std::size_t slot = 0; slot < uses.size(); ++slot) {
      if (uses[slot].posts > 0) whole.channels[actors_[id].channels[slot]].posters.push_back(id);
      if (uses[slot].waits) whole.channels[actors_[id].channels[slot]].waiters.push_back(id);
    }
  }
  return whole;
}

Seconds Program::compute_time(ActorId actor, std::uint32_t instruction, const Instruction& compute, Pace pace) const {
  if (pace.groups == 0) return compute.time;
  const Seconds time =
      compute.time * pace.slowness * stragglers_.noise(actor.index, instruction - compute.begun, pace.groups);
  if (!stragglers_.throttles()) return time;
  const Actor& definition = actors_[actor];
  return time * stragglers_.throttling(definition.gpus, compute_before_[definition.script][instruction], compute.time);
}

}  // namespace lightcone
