#include "network/deadlock.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace lightcone {
namespace {

/// What a script posts in each of its slots, in order.
using Posts = std::vector<std::vector<std::uint32_t>>;

Posts posts_of(const Script& script, std::size_t slots) {
  Posts posts(slots);
  for (const Instruction& instruction : script) {
    if (instruction.posts()) posts[instruction.slot].push_back(instruction.operation);
  }
  return posts;
}

std::string ranks_of(const Program& program, ActorId actor) {
  const auto [first, count] = program.actors()[actor].gpus;
  return count > 1 ? fmt::format("ranks {}-{}", first.index, first.index + count - 1)
                   : fmt::format("rank {}", first.index);
}

struct Poster {
  ActorId actor;
  const std::vector<std::uint32_t>* operations = nullptr;
};

std::string describe_mismatch(const Program& program, ChannelId channel, const Poster& one, const Poster& other) {
  const std::string ranks = ranks_of(program, one.actor);
  const std::string other_ranks = ranks_of(program, other.actor);
  const auto [ours, theirs] = std::ranges::mismatch(*one.operations, *other.operations);
  if (ours == one.operations->end() || theirs == other.operations->end()) {
    return fmt::format("the members of channel {} post different numbers of operations: {} by {}, but {} by {}",
                       channel.index, one.operations->size(), ranks, other.operations->size(), other_ranks);
  }
  return fmt::format("the members of channel {} disagree on its use {}: operation {} by {}, but operation {} by {}",
                     channel.index, ours - one.operations->begin(), *ours, ranks, *theirs, other_ranks);
}

/// Runs every script as far as it can go, with no clock.
class DryRun {
 public:
  explicit DryRun(const Program& program) : program_(program) {
    for (const Channel& channel : program.channels()) posts_.emplace_back(channel.uses);
    for (const Actor& actor : program.actors()) {
      ready_.push_back(walkers_.next_id());
      walkers_.push_back({std::vector<Slot>(actor.channels.size())});
    }
    while (!ready_.empty()) {
      const ActorId id = ready_.back();
      ready_.pop_back();
      walk(id);
    }
  }

  bool is_stuck(ActorId id) const { return walkers_[id].next < program_.script_of(id).size(); }

  /// Goes from a stuck actor to the one that it waits for, and so on, to a cycle or to a post that nobody makes.
  std::string blame(ActorId id) const {
    std::vector<ActorId> chain;
    for (std::vector<bool> seen(walkers_.size()); !seen[id.index]; id = late_poster(wait_of(id))) {
      seen[id.index] = true;
      chain.push_back(id);
      if (const Wait wait = wait_of(id); wait.use >= posts_[wait.channel].size()) return describe_missing_post(id);
    }
    chain.erase(chain.begin(), std::ranges::find(chain, id));
    constexpr std::size_t most_shown = 8;
    std::string text;
    for (std::size_t place = 0; place < std::min(chain.size(), most_shown); ++place) {
      text += fmt::format("{}, for {}; ", describe_wait(chain[place]),
                          ranks_of(program_, chain[(place + 1) % chain.size()]));
    }
    return text +
           fmt::format("that is {}a cycle of {}", chain.size() > most_shown ? "the start of " : "", chain.size());
  }

 private:
  struct Slot {
    std::uint32_t posted = 0;
    std::uint32_t awaited = 0;
  };

  struct Walker {
    std::vector<Slot> slots;
    std::uint32_t next = 0;
    bool has_posted = false;
  };

  struct Wait {
    ChannelId channel;
    std::uint32_t use;
  };

  void walk(ActorId id) {
    Walker& walker = walkers_[id];
    const Script& script = program_.script_of(id);
    for (; walker.next < script.size(); ++walker.next, walker.has_posted = false) {
      const Instruction& instruction = script[walker.next];
      if (instruction.kind == Instruction::Kind::compute) continue;
      const ChannelId channel_id = program_.actors()[id].channels[instruction.slot];
      const Channel& channel = program_.channels()[channel_id];
      std::vector<std::uint32_t>& posts = posts_[channel_id];
      Slot& slot = walker.slots[instruction.slot];
      if (instruction.posts() && !std::exchange(walker.has_posted, true) &&
          ++posts[slot.posted++] == channel.posters.size()) {
        for (const Channel::Seat& seat : channel.waiters) ready_.push_back(seat.actor);
      }
      if (!instruction.waits()) continue;
      if (slot.awaited == posts.size() || posts[slot.awaited] < channel.posters.size()) return;
      ++slot.awaited;
    }
  }

  Wait wait_of(ActorId stuck) const {
    const std::uint8_t slot = program_.script_of(stuck)[walkers_[stuck].next].slot;
    return {program_.actors()[stuck].channels[slot], walkers_[stuck].slots[slot].awaited};
  }

  ActorId late_poster(const Wait& wait) const {
    return *std::ranges::find_if(program_.channels()[wait.channel].posters, [&](ActorId poster) {
      const std::vector<ChannelId>& channels = program_.actors()[poster].channels;
      const Script& script = program_.script_of(poster);
      const Walker& walker = walkers_[poster];
      return std::any_of(script.begin() + walker.next, script.end(), [&](const Instruction& later) {
        return later.posts() && channels[later.slot] == wait.channel && walker.slots[later.slot].posted <= wait.use;
      });
    });
  }

  std::string describe_wait(ActorId stuck) const {
    const Wait wait = wait_of(stuck);
    return fmt::format("{} at instruction {}, in use {} of channel {}", ranks_of(program_, stuck), walkers_[stuck].next,
                       wait.use, wait.channel.index);
  }

  std::string describe_missing_post(ActorId stuck) const {
    const Channel& channel = program_.channels()[wait_of(stuck).channel];
    if (channel.posters.empty()) return describe_wait(stuck) + ", on which nobody posts";
    return fmt::format("{}, for {}, whose posts there end after {}", describe_wait(stuck),
                       ranks_of(program_, channel.posters.front()), channel.uses);
  }

  const Program& program_;
  IdVector<ActorId, Walker> walkers_;
  IdVector<ChannelId, std::vector<std::uint32_t>> posts_;  // how many each use has had
  std::vector<ActorId> ready_;
};

}  // namespace

std::optional<std::string> find_mismatch(const Program& program) {
  std::map<ScriptId, Posts> by_script;
  IdVector<ChannelId, Poster> firsts(program.channels().size());
  for (const ActorId id : program.actors().ids()) {
    const Actor& actor = program.actors()[id];
    const auto [entry, is_new] = by_script.try_emplace(actor.script);
    Posts& posts = entry->second;
    if (is_new) posts = posts_of(program.script_of(id), actor.channels.size());
    for (std::size_t slot = 0; slot < posts.size(); ++slot) {
      if (posts[slot].empty()) continue;
      const Poster poster{id, &posts[slot]};
      Poster& first = firsts[actor.channels[slot]];
      if (first.operations == nullptr) first = poster;
      if (first.operations != poster.operations && *first.operations != *poster.operations)
        return describe_mismatch(program, actor.channels[slot], first, poster);
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_deadlock(const Program& program) {
  const DryRun run(program);
  for (const ActorId id : program.actors().ids()) {
    if (run.is_stuck(id)) return "deadlock, with these waiting: " + run.blame(id);
  }
  return std::nullopt;
}

}  // namespace lightcone
