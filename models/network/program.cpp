#include "network/program.hpp"

#include <boost/random/normal_distribution.hpp>
#include <cmath>

#include "lightcone/random.hpp"

namespace lightcone {

ChannelId Program::add_channel(std::vector<Pattern> patterns, std::vector<Schedule> operations) {
  const ChannelId id = channels_.next_id();
  const IdRange<PatternId> range{patterns_.next_id(), size32(patterns)};
  for (Pattern& pattern : patterns) patterns_.push_back(std::move(pattern));
  pattern_channels_.resize(patterns_.size(), id);
  for (Schedule& schedule : operations) {
    for (Phase& phase : schedule) phase.pattern = range[phase.pattern.index];
  }
  channels_.push_back({range, std::move(operations), {}, {}, 0});
  return id;
}

ScriptId Program::add_script(Script script) {
  const ScriptId id = scripts_.next_id();
  std::vector<SlotUse>& uses = slot_uses_.emplace_back();
  for (const Instruction& instruction : script) {
    accounts_ = std::max<std::size_t>(accounts_, instruction.account + 1);
    if (instruction.kind == Instruction::Kind::compute) continue;
    uses.resize(std::max<std::size_t>(uses.size(), instruction.slot + 1));
    uses[instruction.slot].posts += instruction.posts() ? 1 : 0;
    uses[instruction.slot].waits |= instruction.waits();
  }
  scripts_.push_back(std::move(script));
  return id;
}

void Program::add_actor(Actor actor) {
  const std::vector<SlotUse>& uses = slot_uses_[actor.script];
  for (std::size_t slot = 0; slot < uses.size(); ++slot) {
    if (uses[slot].posts > 0) {
      channels_[actor.channels[slot]].posters.push_back(actors_.next_id());
      channels_[actor.channels[slot]].uses = uses[slot].posts;
    }
    if (uses[slot].waits) {
      channels_[actor.channels[slot]].waiters.push_back({actors_.next_id(), static_cast<std::uint8_t>(slot)});
    }
  }
  actors_.push_back(std::move(actor));
}

void Program::set_jitter(double spread, std::uint64_t seed) {
  log_spread_ = std::sqrt(std::log1p(spread * spread));
  jitter_key_ = stream_key(seed, "jitter");
}

Seconds Program::compute_time(ActorId actor, std::uint32_t instruction) const {
  const Seconds mean = script_of(actor)[instruction].time;
  if (log_spread_ == 0) return mean;
  RandomStream random(jitter_key_, 0, (std::uint64_t{actor.index} << 32) | instruction);
  return mean * std::exp(boost::random::normal_distribution(-log_spread_ * log_spread_ / 2, log_spread_)(random));
}

}  // namespace lightcone
