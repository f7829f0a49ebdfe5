// Compares the posts of each member of a channel with those of its first member.

#include "program/mismatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "program/diagnosis.hpp"

namespace lightcone {
namespace {

/// For each slot of a script, the operations that it posts there, in order.
using Posts = std::vector<std::vector<std::uint32_t>>;

Posts posts_of(const Script& script, std::size_t slots) {
  Posts posts(slots);
  for (const Instruction& instruction : script) {
    if (instruction.posts()) posts[instruction.slot].push_back(instruction.operation);
  }
  return posts;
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

}  // namespace

std::optional<std::string> find_mismatch(const Program& program) {
  std::map<ScriptId, Posts> by_script;
  IdVector<ChannelId, Poster> firsts(program.outlines().size());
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

}  // namespace lightcone
