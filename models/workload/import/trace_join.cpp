#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>
#include <map>

#include "lightcone/error.hpp"
#include "lightcone/text.hpp"
#include "workload/import/rank_trace.hpp"

namespace lightcone {
namespace {

using Node = RankTrace::Node;
using Stream = JobTrace::Stream;

/// Identifies a node by its rank and its index among that rank's nodes.
struct Place {
  std::uint32_t rank;
  std::uint32_t node;
};

class Joiner {
 public:
  Joiner(const std::vector<RankTrace>& ranks, const std::vector<std::string>& dp_groups) : ranks_(ranks) {
    std::vector<Place> receives;
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
      operations_.emplace_back(ranks[rank].nodes.size());
      for (std::uint32_t index = 0; index < ranks[rank].nodes.size(); ++index) {
        const Node& node = ranks[rank].nodes[index];
        if (node.kind == Node::Kind::collective) groups_[node.group][rank].push_back(index);
        if (node.kind == Node::Kind::send) add_send({rank, index});
        if (node.kind == Node::Kind::receive) receives.push_back({rank, index});
      }
    }
    for (const Place receive : receives) add_receive(receive);
    for (const auto& [key, sends] : unreceived_) {
      if (!sends.empty()) refuse(sends.front(), fmt::format("rank {} never receives this send", key[1]));
    }
    for (const auto& [name, members] : groups_) add_group(name, members);
    choose_data_parallel(dp_groups);
    write_rank_scripts(ranks, operations_, trace_);
  }

  JobTrace take() && { return std::move(trace_); }

 private:
  /// Lists, for each rank of a process group, its collective nodes in that group.
  using Members = std::map<std::uint32_t, std::vector<std::uint32_t>>;

  const Node& node_at(Place place) const { return ranks_[place.rank].nodes[place.node]; }
  [[noreturn]] void refuse(Place place, std::string_view cause) const {
    ranks_[place.rank].refuse(node_at(place), cause);
  }

  std::uint32_t peer_of(Place place) const {
    const std::uint64_t peer = node_at(place).peer;
    if (peer >= ranks_.size()) refuse(place, fmt::format("its peer is rank {}, whose file is missing", peer));
    if (peer == place.rank) refuse(place, "its peer is its own rank");
    return static_cast<std::uint32_t>(peer);
  }

  /// Appends an operation to a stream, and returns its identity.
  TracedOperation add_use(std::uint32_t stream, JobTrace::Call call) {
    std::vector<JobTrace::Call>& calls = trace_.streams[stream].calls;
    call.size = std::max(call.size, Bytes{1});
    const auto [entry, is_new] = calls_.try_emplace({stream, call}, size32(calls));
    if (is_new) calls.push_back(call);
    return {stream, uses_[stream]++, entry->second};
  }

  void add_send(Place place) {
    const std::uint32_t to = peer_of(place);
    const auto [pair, is_new] = pairs_.try_emplace({place.rank, to}, size32(trace_.streams));
    if (is_new) trace_.streams.push_back({Stream::Kind::sends, {std::vector(1, JobTrace::Ranks{place.rank, to})}});
    operations_[place.rank][place.node] = add_use(pair->second, {0, {}, node_at(place).size});
    unreceived_[{place.rank, to, node_at(place).tag}].push_back(place);
  }

  void add_receive(Place place) {
    const Node& node = node_at(place);
    std::deque<Place>& sends = unreceived_[{peer_of(place), place.rank, node.tag}];
    if (sends.empty()) refuse(place, fmt::format("rank {} never sends this, with tag {}", node.peer, node.tag));
    if (const Bytes sent = node_at(sends.front()).size; sent != node.size)
      refuse(place, fmt::format("receives {} bytes, but rank {} sends {}", node.size.value, node.peer, sent.value));
    operations_[place.rank][place.node] = operations_[sends.front().rank][sends.front().node];
    sends.pop_front();
  }

  /// Returns the call that the ranks of a group make as their collective number `use`. They must agree on it, except
  /// that the sizes of an all-to-all may differ, and then the largest counts, since all wait for its rank.
  JobTrace::Call call_of(const Members& members, std::size_t use) const {
    const Place first{members.begin()->first, members.begin()->second[use]};
    const Node& model = node_at(first);
    Bytes largest;
    for (const auto& [rank, nodes] : members) {
      const Node& node = node_at({rank, nodes[use]});
      largest = std::max(largest, node.size);
      if (node.collective == model.collective && (node.size == model.size || node.collective == Collective::all_to_all))
        continue;
      refuse({rank, nodes[use]},
             fmt::format("is {} of {} bytes, but its turn in rank {}, {} {}, is {} of {}", name_of(node.collective),
                         node.size.value, first.rank, ranks_[first.rank].id_name, model.id, name_of(model.collective),
                         model.size.value));
    }
    return {0, model.collective, model.collective == Collective::all_gather ? largest * size32(members) : largest};
  }

  const RankTrace::ProcessGroup* description_of(const std::string& group, std::uint32_t rank) const {
    const auto found = ranks_[rank].groups.find(group);
    return found == ranks_[rank].groups.end() ? nullptr : &found->second;
  }

  /// Adds the stream of a process group. A named group consists of the ranks that use it. Collectives that name no
  /// group run among all ranks.
  void add_group(const std::string& name, const Members& members) {
    const auto& [fullest, most] =
        *std::ranges::max_element(members, {}, [](const auto& one) { return one.second.size(); });
    JobTrace::Ranks group;
    for (std::uint32_t rank = 0; name.empty() && rank < ranks_.size(); ++rank) {
      if (!members.contains(rank)) refuse({fullest, most[0]}, fmt::format("{} never joins it", ranks_[rank].file));
    }
    const RankTrace::ProcessGroup* const described = description_of(name, fullest);
    if (described != nullptr && described->size != members.size())
      refuse({fullest, most[0]},
             fmt::format("only {} of its group's {} ranks join it", members.size(), described->size));
    for (const auto& [rank, nodes] : members) {
      if (nodes.size() < most.size())
        refuse({fullest, most[nodes.size()]}, fmt::format("{} never joins it{}", ranks_[rank].file,
                                                          described != nullptr ? "" : "; is that file cut off?"));
      group.push_back(rank);
    }
    const std::uint32_t stream = named_[name] = size32(trace_.streams);
    trace_.streams.push_back({Stream::Kind::within_copy, {std::vector(1, group)}});
    for (std::size_t use = 0; use < most.size(); ++use) {
      const TracedOperation operation = add_use(stream, call_of(members, use));
      for (const auto& [rank, nodes] : members) operations_[rank][nodes[use]] = operation;
    }
  }

  /// Marks the data-parallel groups. They must all have one size, and every rank must be in one of them.
  void choose_data_parallel(const std::vector<std::string>& patterns) {
    std::vector<std::uint32_t> chosen;
    std::vector<std::uint32_t> memberships(ranks_.size());
    std::vector<std::string> names;
    for (const auto& [name, stream] : named_) {
      const RankTrace::ProcessGroup* const described = description_of(name, group_of(stream)[0]);
      bool is_named = patterns.empty();
      for (const std::string& one : described != nullptr ? described->names : std::vector{name}) {
        if (names.size() < 12 && std::ranges::count(names, excerpt(one)) == 0) names.push_back(excerpt(one));
        is_named |= matches_any(one, patterns);
      }
      if (!is_named) continue;
      chosen.push_back(stream);
      for (const std::uint32_t rank : group_of(stream)) ++memberships[rank];
    }
    const auto differs = [&](std::uint32_t stream) { return group_of(stream).size() != group_of(chosen[0]).size(); };
    if (std::ranges::min(memberships) > 0 && (!patterns.empty() || std::ranges::max(memberships) == 1) &&
        std::ranges::none_of(chosen, differs) && ranks_.size() % group_of(chosen[0]).size() == 0) {
      trace_.model_copies = size32(group_of(chosen[0]));
      for (const std::uint32_t stream : chosen) trace_.streams[stream].kind = Stream::Kind::across_copies;
      return;
    }
    trace_.why_not_wider = names.empty() ? "it has no collective that could join the model copies"
                                         : fmt::format(
                                               "job.dp_groups must name groups of one size that hold every "
                                               "rank, from among such as {}",
                                               fmt::join(names, ", "));
    if (!patterns.empty()) throw InputError(fmt::format("{}: {}", ranks_[0].file, trace_.why_not_wider));
  }

  const JobTrace::Ranks& group_of(std::uint32_t stream) const { return trace_.streams[stream].groupings[0][0]; }

  const std::vector<RankTrace>& ranks_;
  JobTrace trace_;
  std::vector<std::vector<TracedOperation>> operations_;
  std::map<std::string, Members> groups_;
  /// Gives the stream of each process group, by its name.
  std::map<std::string, std::uint32_t> named_;
  /// Gives the stream of the sends between two ranks, by source and destination.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> pairs_;
  /// Holds the sends that no receive has matched yet, by source, destination and tag.
  std::map<std::array<std::uint64_t, 3>, std::deque<Place>> unreceived_;
  std::map<std::uint32_t, std::uint32_t> uses_;
  std::map<std::pair<std::uint32_t, JobTrace::Call>, std::uint32_t> calls_;
};

}  // namespace

void RankTrace::refuse(const Node& node, std::string_view cause) const {
  throw InputError(fmt::format("{}: {} {}: {}", file, id_name, node.id, cause));
}

JobTrace join_ranks(const std::vector<RankTrace>& ranks, const std::vector<std::string>& dp_groups) {
  return Joiner(ranks, dp_groups).take();
}

}  // namespace lightcone
