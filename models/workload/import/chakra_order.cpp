#include <map>
#include <queue>

#include "workload/import/chakra.hpp"

namespace lightcone {
namespace {

using Node = ChakraRank::Node;

template <class T>
using LeastFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

/// Plays all ranks' graphs on a nominal network, and writes down what each rank does in the order that it happens.
/// A rank posts as soon as it may, runs its first compute that is ready, and waits only for what that needs. Since
/// this play ends, the scripts cannot deadlock at any other speed.
class Playthrough {
 public:
  Playthrough(const std::vector<ChakraRank>& ranks, const std::vector<std::vector<ChakraSeat>>& seats, JobTrace& trace)
      : ranks_(ranks), seats_(seats), trace_(trace), free_at_(trace.streams.size()) {
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) add_player(rank);
    while (!events_.empty()) {
      const auto [time, what, rank, node] = events_.top();
      events_.pop();
      now_ = time;
      if (what == What::release) release(rank, node);
      if (what == What::finish) finish(rank, node);
      if (what == What::choose) choose_compute(rank);
    }
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) end_script(rank);
  }

 private:
  enum class What : std::uint8_t { release, finish, choose };
  using Event = std::tuple<Seconds, What, std::uint32_t, std::uint32_t>;  // with a rank and a node

  struct State {
    std::uint32_t lacking = 1;
    bool finished = false;
    bool awaited = false;
  };

  struct Player {
    std::vector<State> states;
    Lists<std::uint32_t> after_post;  // the nodes that each lets go on
    Lists<std::uint32_t> after_finish;
    std::map<std::uint32_t, std::uint8_t> slots;  // by stream
    LeastFirst<std::uint32_t> ready;
    bool busy = false;
    ScriptWriter script;
  };

  struct Use {
    std::vector<std::pair<std::uint32_t, std::uint32_t>> nodes;  // with their ranks
    std::uint32_t unposted = 0;
  };

  static bool is_work(const Node& node) { return node.kind == Node::Kind::compute && node.time > Seconds{}; }

  /// A stream runs its operations in turn, so one of them need not wait for another.
  bool are_in_line(std::uint32_t rank, std::uint32_t one, std::uint32_t other) const {
    const std::vector<Node>& nodes = ranks_[rank].nodes;
    return nodes[one].posts() && nodes[other].posts() && seats_[rank][one].stream == seats_[rank][other].stream;
  }

  void add_player(std::uint32_t rank) {
    const std::vector<Node>& nodes = ranks_[rank].nodes;
    Player& player = players_.emplace_back();
    JobTrace::Cell& cell = trace_.cells.emplace_back(JobTrace::Cell{rank, 1});
    player.states.resize(nodes.size());
    std::vector<std::pair<std::uint32_t, std::uint32_t>> after_post;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> after_finish;
    std::map<std::uint32_t, std::uint32_t> last_posts;  // by stream
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
      events_.emplace(Seconds{}, What::release, rank, node);
      std::uint32_t& lacking = player.states[node].lacking;
      for (const std::uint32_t need : nodes[node].needs) {
        if (are_in_line(rank, need, node)) continue;
        after_finish.emplace_back(need, node);
        ++lacking;
      }
      if (nodes[node].kind == Node::Kind::compute) continue;
      const ChakraSeat& seat = seats_[rank][node];
      if (player.slots.try_emplace(seat.stream, cell.streams.size()).second) cell.streams.push_back(seat.stream);
      if (cell.streams.size() > UINT8_MAX)
        ranks_[rank].refuse(nodes[node], "a rank may have up to 255 process groups, sources and destinations");
      Use& use = uses_[{seat.stream, seat.use}];
      use.nodes.emplace_back(rank, node);
      ++(nodes[node].posts() ? use.unposted : lacking);
      if (!nodes[node].posts()) continue;
      if (const auto [last, is_first] = last_posts.try_emplace(seat.stream, node); !is_first) {
        after_post.emplace_back(std::exchange(last->second, node), node);
        ++lacking;
      }
    }
    player.after_post = {nodes.size(), after_post};
    player.after_finish = {nodes.size(), after_finish};
  }

  void release(std::uint32_t rank, std::uint32_t index) {
    const Node& node = ranks_[rank].nodes[index];
    if (--players_[rank].states[index].lacking > 0) return;
    if (node.posts()) {
      post(rank, index);
    } else if (is_work(node)) {
      players_[rank].ready.push(index);
      events_.emplace(now_, What::choose, rank, 0);
    } else {
      events_.emplace(now_, What::finish, rank, index);
    }
  }

  void finish(std::uint32_t rank, std::uint32_t node) {
    Player& player = players_[rank];
    player.states[node].finished = true;
    for (const std::uint32_t follower : player.after_finish[node]) release(rank, follower);
    if (!is_work(ranks_[rank].nodes[node])) return;
    player.busy = false;
    events_.emplace(now_, What::choose, rank, 0);
  }

  void choose_compute(std::uint32_t rank) {
    Player& player = players_[rank];
    if (player.busy || player.ready.empty()) return;
    const std::uint32_t node = player.ready.top();
    player.ready.pop();
    player.busy = true;
    await_needs(rank, node);
    player.script.compute(ranks_[rank].nodes[node].time);
    events_.emplace(now_ + ranks_[rank].nodes[node].time, What::finish, rank, node);
  }

  void post(std::uint32_t rank, std::uint32_t node) {
    constexpr Rate nominal_rate{50e9};
    Player& player = players_[rank];
    const ChakraSeat& seat = seats_[rank][node];
    await_needs(rank, node);
    player.script.post(player.slots.at(seat.stream), seat.call, account_of(seat.stream));
    for (const std::uint32_t next : player.after_post[node]) events_.emplace(now_, What::release, rank, next);
    Use& use = uses_.at({seat.stream, seat.use});
    if (--use.unposted > 0) return;
    Seconds& end = free_at_[seat.stream];
    end = std::max(end, now_) + (trace_.streams[seat.stream].calls[seat.call].size / nominal_rate);
    for (const auto& [member, own] : use.nodes)
      events_.emplace(end, ranks_[member].nodes[own].posts() ? What::finish : What::release, member, own);
  }

  StepAccount account_of(std::uint32_t stream) const {
    constexpr std::array by_kind{tensor_account, data_account, bubble_account};
    return by_kind.at(static_cast<std::size_t>(trace_.streams[stream].kind));
  }

  void await(std::uint32_t rank, const ChakraSeat& seat) {
    players_[rank].script.await(players_[rank].slots.at(seat.stream), seat.use + 1, account_of(seat.stream));
  }

  /// Receives and nodes that take no time have no place of their own in the script, so they pass their needs on.
  void await_needs(std::uint32_t rank, std::uint32_t node) {
    const std::vector<Node>& nodes = ranks_[rank].nodes;
    std::vector<std::uint32_t> left = nodes[node].needs;
    std::erase_if(left, [&](std::uint32_t need) { return are_in_line(rank, need, node); });
    while (!left.empty()) {
      const std::uint32_t need = left.back();
      left.pop_back();
      if (std::exchange(players_[rank].states[need].awaited, true) || is_work(nodes[need])) continue;
      if (nodes[need].kind != Node::Kind::compute) await(rank, seats_[rank][need]);
      if (!nodes[need].posts()) left.insert(left.end(), nodes[need].needs.begin(), nodes[need].needs.end());
    }
  }

  void end_script(std::uint32_t rank) {
    const std::vector<Node>& nodes = ranks_[rank].nodes;
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
      if (!players_[rank].states[node].finished)
        ranks_[rank].refuse(nodes[node], "waits for ever, on a dependency cycle that runs through other ranks");
      if (nodes[node].kind != Node::Kind::compute) await(rank, seats_[rank][node]);
    }
    trace_.cells[rank].script = std::move(players_[rank].script).take();
  }

  const std::vector<ChakraRank>& ranks_;
  const std::vector<std::vector<ChakraSeat>>& seats_;
  JobTrace& trace_;
  std::vector<Player> players_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Use> uses_;  // by stream and number
  std::vector<Seconds> free_at_;                                 // of each stream
  LeastFirst<Event> events_;
  Seconds now_{};
};

}  // namespace

void write_chakra_scripts(const std::vector<ChakraRank>& ranks, const std::vector<std::vector<ChakraSeat>>& seats,
                          JobTrace& trace) {
  const Playthrough play(ranks, seats, trace);
}

}  // namespace lightcone
