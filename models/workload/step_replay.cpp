// Replays a simulated step with other compute times, without simulating the network again.
#include "workload/step_replay.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>

#include "lightcone/random.hpp"

namespace lightcone {
namespace {

constexpr std::uint32_t nobody = UINT32_MAX;

/// Fills a list with the durations of channels' uses. Most channels have no rivals for their links, and then take just
/// as long as their like in other model copies.
class SharedDurations {
 public:
  explicit SharedDurations(std::vector<float>& all) : all_(all) {}

  /// Returns where the list has the durations of these uses, which are added unless it has them already.
  std::uint32_t place_of(std::span<const Use> uses) {
    const std::uint32_t fresh = size32(all_);
    std::uint64_t hash = uses.size();
    for (const Use& use : uses) {
      all_.push_back(static_cast<float>(Seconds(use.end - use.start).count()));
      hash = mix(hash, std::bit_cast<std::uint32_t>(all_.back()));
    }
    const std::uint32_t known = places_.try_emplace(hash, fresh).first->second;
    if (known + uses.size() > fresh || !std::equal(all_.begin() + fresh, all_.end(), all_.begin() + known))
      return fresh;
    all_.resize(fresh);
    return known;
  }

 private:
  std::vector<float>& all_;
  std::unordered_map<std::uint64_t, std::uint32_t> places_;  // by hash
};

}  // namespace

StepReplay::StepReplay(const Job& job, const Outcome& simulated) : job_(job), workers_(job.workers) {
  for (std::uint32_t number = 0; number < job.workers; ++number) {
    Worker& worker = workers_[number];
    const IdRange<ActorId> actors = job.actors_of(number, 1);
    order_turns(worker, actors, number_operations(worker, actors, simulated));
  }
  for (const ActorId actor : job.step.actors().ids()) {
    Seconds work{};
    for (const Instruction& instruction : job.step.script_of(actor)) work += instruction.time;
    work_.push_back(work);
    instructions_ += size32(job.step.script_of(actor));
  }
}

std::vector<std::uint32_t> StepReplay::number_operations(Worker& worker, IdRange<ActorId> actors,
                                                         const Outcome& simulated) {
  const Program& program = job_.step;
  std::vector<std::uint32_t> posters;
  std::vector<std::optional<Slot>> first_slots(program.channels().size());
  SharedDurations durations(worker.durations);
  for (const ActorId actor : actors) {
    first_slots_.push_back(size32(worker.slots));
    for (const ChannelId id : program.actors()[actor].channels) {
      // A slot that the script never uses may name a channel that does not exist.
      const bool exists = id.index < program.channels().size();
      if (exists && !first_slots[id.index]) {
        const std::uint32_t first = size32(posters);
        first_slots[id.index] = {{first, first}, {}, durations.place_of(simulated.uses[id]) - first};
        posters.resize(first + simulated.uses[id].size(), size32(program.channels()[id].posters));
      }
      worker.slots.push_back(exists ? first_slots[id.index].value_or(Slot{}) : Slot{});
    }
  }
  worker.operations = size32(posters);
  worker.durations.shrink_to_fit();
  return posters;
}

/// Runs each actor as far as it can go. The actors that wait for one operation form a linked list.
void StepReplay::order_turns(Worker& worker, IdRange<ActorId> actors, std::vector<std::uint32_t> missing_posts) const {
  struct Place {
    ScriptCursor cursor;
    std::uint32_t next_waiter = nobody;
  };
  std::vector<Slot> slots = worker.slots;
  std::vector<Place> places(actors.count);
  std::vector<std::uint32_t> first_waiters(missing_posts.size(), nobody);
  std::vector<ActorId> ready;
  for (const ActorId actor : actors) ready.push_back(actor);
  const auto compute = [](const Instruction&) { return true; };
  const auto post = [&](const Instruction&, std::uint32_t operation) {
    if (--missing_posts[operation] > 0) return;
    for (std::uint32_t waiter = first_waiters[operation]; waiter != nobody; waiter = places[waiter].next_waiter)
      ready.push_back(actors[waiter]);
  };
  while (!ready.empty()) {
    const ActorId actor = ready.back();
    ready.pop_back();
    Place& place = places[actor - actors.first];
    const std::span<Slot> own_slots = std::span(slots).subspan(first_slots_[actor]);
    const auto wait = [&](const Instruction&, std::uint32_t operation) {
      if (missing_posts[operation] == 0) return true;
      place.next_waiter = std::exchange(first_waiters[operation], actor - actors.first);
      return false;
    };
    run_script(job_.step.script_of(actor), place.cursor, own_slots, compute, post, wait);
    worker.turns.push_back({actor, place.cursor.next});
  }
}

Seconds StepReplay::run(std::uint32_t worker, const Stragglers& draw, const Slowness& slowness) const {
  struct Progress {
    Seconds clock{};
    Seconds computed{};
    ScriptCursor cursor;
    std::uint32_t pass = nobody;  // the first instruction of the latest pass, whose pieces share one noise
    double noise = 1;
  };
  const Worker& own = workers_[worker];
  const IdRange<ActorId> actors = job_.actors_of(worker, 1);
  std::vector<Slot> slots = own.slots;
  std::vector<Seconds> last_posts(own.operations);
  std::vector<Progress> progress(actors.count);
  for (const Turn& turn : own.turns) {
    const Actor& actor = job_.step.actors()[turn.actor];
    Progress& now = progress[turn.actor - actors.first];
    const std::span<Slot> own_slots = std::span(slots).subspan(first_slots_[turn.actor]);
    const auto compute = [&](const Instruction& instruction) {
      if (const std::uint32_t pass = now.cursor.next - instruction.begun; std::exchange(now.pass, pass) != pass)
        now.noise = draw.noise(turn.actor.index, pass, actor.groups);
      const double throttling = draw.throttling(actor.gpus, now.computed, instruction.time);
      now.clock += instruction.time * (slowness[turn.actor] * now.noise * throttling);
      now.computed += instruction.time;
      return true;
    };
    const auto post = [&](const Instruction&, std::uint32_t operation) {
      last_posts[operation] = std::max(last_posts[operation], now.clock);
    };
    const auto wait = [&](const Instruction& instruction, std::uint32_t operation) {
      if (now.cursor.next == turn.until) return false;
      Slot& slot = own_slots[instruction.slot];
      slot.last_end =
          std::max(last_posts[operation], slot.last_end) + Seconds{own.durations[operation + slot.to_duration]};
      now.clock = std::max(now.clock, slot.last_end);
      return true;
    };
    run_script(job_.step.script_of(turn.actor), now.cursor, own_slots, compute, post, wait);
  }
  return std::ranges::max(progress, {}, &Progress::clock).clock;
}

}  // namespace lightcone
