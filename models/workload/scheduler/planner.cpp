// Finds hosts for work, in ever smaller pieces: first whole blocks, then groups, and last single nodes.

#include <algorithm>
#include <tuple>
#include <type_traits>
#include <utility>

#include "workload/scheduler/scheduler.hpp"

namespace lightcone {

/// Makes one plan. It lifts the given homes off their hosts, and then seats them again.
class Scheduler::Planner {
 public:
  Planner(const Scheduler& site, std::span<const NodeId> homes, std::span<const NodeId> lenders)
      : site_(site),
        placement_(site.placement_),
        lenders_(lenders),
        is_vacated_(site.nodes_.count),
        is_taken_(site.nodes_.count) {
    seats_.reserve(homes.size());
    for (const NodeId home : homes) {
      is_vacated_[place_of(placement_.host_of(home))] = true;
      seats_.push_back({home, placement_.usual_host_of(home), placement_.host_of(home)});
    }
  }

  MovePlan plan(Cohesion least) && {
    seat_pieces(site_.nodes_.count, Cohesion::blocks);
    const std::vector<std::uint32_t>& sizes = placement_.group_sizes();
    const bool has_slow_nodes =
        std::ranges::any_of(site_.unfit_, [](const auto& entry) { return entry.second == NodeProblem::slow; });
    for (std::size_t level = 0; level <= sizes.size(); ++level) {
      const Cohesion cohesion = level == 0 ? Cohesion::groups : Cohesion::none;
      if (cohesion > least) break;
      for (const bool takes_slow : {false, true}) {
        if (takes_slow && !has_slow_nodes) break;
        takes_slow_ = takes_slow;
        seat_pieces(level < sizes.size() ? sizes[level] : 1, cohesion);
      }
    }
    plan_.all_fit = std::ranges::all_of(seats_, [](const Seat& seat) { return seat.host.has_value(); });
    if (least < Cohesion::none && !sizes.empty()) send_home(sizes.front());
    leave_the_rest();
    for (const Seat& seat : seats_) add_move(seat.home, seat.host.value());
    return std::move(plan_);
  }

 private:
  struct Seat {
    NodeId home;
    NodeId usual;
    NodeId present;
    std::optional<NodeId> host;
  };
  /// Consecutive homes that are to share a domain.
  using Piece = std::span<Seat>;

  /// A domain, with the number of its nodes that work can move to.
  struct Room {
    NodeId domain;
    std::uint32_t nodes;
  };

  std::uint32_t place_of(NodeId node) const { return node - site_.nodes_.first; }

  bool is_vacant(NodeId host) const {
    return !is_taken_[place_of(host)] && (is_vacated_[place_of(host)] || !site_.home_on(host));
  }

  bool is_usable(NodeId host) const {
    if (site_.cube_nodes_ == 1 && !takes_slow_) return site_.is_fit(host);
    for (const NodeId node : IdRange<NodeId>{host, site_.cube_nodes_}) {
      if (!site_.is_fit(node) && !(takes_slow_ && site_.problem_of(node) == NodeProblem::slow)) return false;
    }
    return true;
  }

  bool is_free(NodeId host) const { return is_vacant(host) && is_usable(host); }

  /// Returns the nodes of a domain that can be hosts, of which a cube has only its first.
  IdRange<NodeId> hosts_in(NodeId domain) const {
    return {domain, std::min(site_.domain_nodes_, site_.nodes_.count - place_of(domain)) / site_.cube_nodes_};
  }

  std::uint32_t room_in(NodeId domain) const {
    if (site_.domain_nodes_ == 1) return is_free(domain) ? 1 : 0;
    std::uint32_t room = 0;
    for (const NodeId host : hosts_in(domain)) room += is_free(host) ? 1 : 0;
    return room;
  }

  bool share_piece(NodeId home, NodeId next, std::uint32_t size) const {
    return next == home + 1 && (size == site_.nodes_.count || place_of(next) % size != 0) &&
           IdRange<NodeId>{site_.usual_domain_of(home), site_.domain_nodes_}.contains(placement_.usual_host_of(next));
  }

  /// Cuts the homes that have no host yet at each multiple of `size`, and at the ends of blocks.
  std::vector<Piece> unseated_pieces(std::uint32_t size) {
    std::vector<Piece> pieces;
    for (Seat& seat : seats_) {
      if (seat.host) continue;
      if (!pieces.empty() && share_piece(pieces.back().back().home, seat.home, size)) {
        pieces.back() = {pieces.back().data(), pieces.back().size() + 1};
      } else {
        pieces.emplace_back(&seat, 1);
      }
    }
    return pieces;
  }

  /// Every piece has its turn at one choice before any tries the next, so that none takes another's better choice.
  void seat_pieces(std::uint32_t size, Cohesion cohesion) {
    std::vector<Piece> pieces = unseated_pieces(size);
    const auto try_each = [&](const auto& seat_piece) {
      std::vector<Piece> left;
      for (const Piece piece : pieces) {
        if (seat_piece(piece)) {
          note_displacement(piece, cohesion);
        } else {
          left.push_back(piece);
        }
      }
      pieces = std::move(left);
    };
    try_each([&](Piece piece) {
      if (!std::ranges::all_of(piece, [&](const Seat& seat) { return is_free(seat.usual); })) return false;
      for (Seat& seat : piece) take(seat, seat.usual);
      return true;
    });
    try_each([&](Piece piece) { return seat_in(piece, site_.domain_of(piece.front().usual)); });
    try_each([&](Piece piece) { return seat_in(piece, site_.domain_of(piece.front().present)); });
    if (pieces.empty()) return;
    std::ranges::stable_sort(pieces, {}, [&](Piece piece) { return urgency_of(piece); });
    std::vector<Room> rooms = find_rooms();
    try_each([&](Piece piece) { return seat_nearest(piece, rooms); });
    std::span<const NodeId> lenders = lenders_;
    try_each([&](Piece piece) { return borrow(piece, size, lenders); });
  }

  NodeProblem urgency_of(Piece piece) const {
    NodeProblem worst = NodeProblem::slow;
    for (const Seat& seat : piece) {
      for (const NodeId node : IdRange<NodeId>{seat.present, site_.cube_nodes_})
        worst = std::min(worst, site_.problem_of(node).value_or(worst));
    }
    return worst;
  }

  void take(Seat& seat, NodeId host) {
    seat.host = host;
    is_taken_[place_of(host)] = true;
  }

  /// Seats a piece in a domain, if that has the room. As few homes as possible change their hosts.
  bool seat_in(Piece piece, NodeId domain) {
    if (room_in(domain) < piece.size()) return false;
    for (const auto own : {&Seat::usual, &Seat::present}) {
      for (Seat& seat : piece) {
        if (!seat.host && site_.domain_of(seat.*own) == domain && is_free(seat.*own)) take(seat, seat.*own);
      }
    }
    NodeId next = domain;
    for (Seat& seat : piece) {
      if (seat.host) continue;
      while (!is_free(next)) next = next + 1;
      take(seat, next);
    }
    return true;
  }

  /// A node can be free only if it is a spare, or if work has left it or been lifted off it.
  std::vector<Room> find_rooms() const {
    std::vector<Room> rooms;
    rooms.reserve((site_.nodes_.count - site_.homes_.count + seats_.size()) / site_.domain_nodes_);
    std::vector<bool> is_listed(site_.nodes_.count);
    IdRange<NodeId> latest;
    const auto consider = [&](NodeId host) {
      if (latest.contains(host) || (!site_.is_fit(host) && !takes_slow_)) return;
      const NodeId domain = site_.domain_of(host);
      latest = {domain, site_.domain_nodes_};
      if (is_listed[place_of(domain)]) return;
      is_listed[place_of(domain)] = true;
      if (const std::uint32_t nodes = room_in(domain); nodes > 0) rooms.push_back({domain, nodes});
    };
    for (std::uint32_t spare = site_.homes_.count; spare < site_.nodes_.count; ++spare)
      consider(placement_.usual_host_of(site_.nodes_[spare]));
    for (const Placement::Move& move : placement_.moves()) {
      if (site_.homes_.contains(move.home)) consider(placement_.usual_host_of(move.home));
    }
    for (const Seat& seat : seats_) consider(seat.present);
    return rooms;
  }

  /// A piece joins the rest of its block if it can, and otherwise stays in its pod. Among those domains it takes the
  /// fullest, which keeps whole spare domains for whole blocks, and then the nearest.
  bool seat_nearest(Piece piece, std::vector<Room>& rooms) {
    const NodeId usual = piece.front().usual;
    const std::optional<NodeId> of_block = domain_of_rest(piece);
    // On a torus a region is a slab, which says nothing about what is near.
    const bool has_pods = site_.fabric_.topology().facts().axes.empty();
    const auto& regions = site_.fabric_.inventory().node_regions;
    const RegionId region = regions[usual];
    const auto rank_of = [&](const Room& room) {
      return std::tuple(
          room.domain != of_block, has_pods && regions[room.domain] != region, room.nodes,
          has_pods ? std::max(room.domain, usual) - std::min(room.domain, usual) : hops_between(room.domain, usual),
          room.domain);
    };
    Room* best = nullptr;
    std::invoke_result_t<decltype(rank_of), Room> best_rank;
    for (Room& room : rooms) {
      if (room.nodes < piece.size()) continue;
      const auto rank = rank_of(room);
      if (best != nullptr && best_rank < rank) continue;
      best = &room;
      best_rank = rank;
    }
    if (best == nullptr) return false;
    best->nodes -= size32(piece);
    return seat_in(piece, best->domain);
  }

  std::uint32_t hops_between(NodeId one, NodeId other) const {
    const Fabric& fabric = site_.fabric_;
    const auto port_of = [&](NodeId node) { return fabric.spec().port_of(fabric.nics_of(node).first, 0).index; };
    return fabric.topology().distance(port_of(one), port_of(other));
  }

  /// Returns the domain that hosts the home before a piece, if that is of the same block.
  std::optional<NodeId> domain_of_rest(Piece piece) const {
    if (piece.front().home == site_.homes_.first) return std::nullopt;
    const NodeId before{piece.front().home.index - 1};
    if (!share_piece(before, piece.front().home, site_.nodes_.count)) return std::nullopt;
    const NodeId present = placement_.host_of(before);
    const std::optional<NodeId> host = is_vacated_[place_of(present)] ? (piece.data() - 1)->host : present;
    return host ? std::optional(site_.domain_of(*host)) : std::nullopt;
  }

  /// Swaps a piece's hosts with those of a piece of the lenders that has the same size, and is fit and in one domain.
  /// It searches `lenders` from the end, and drops those that it has seen.
  bool borrow(Piece piece, std::uint32_t size, std::span<const NodeId>& lenders) {
    if (!std::ranges::all_of(piece, [&](const Seat& seat) { return is_vacant(seat.present); })) return false;
    while (!lenders.empty()) {
      std::size_t first = lenders.size() - 1;
      while (first > 0 && share_piece(lenders[first - 1], lenders[first], size)) --first;
      const std::span<const NodeId> other = lenders.subspan(first);
      lenders = lenders.first(first);
      const auto can_lend = [&](NodeId home) {
        const NodeId host = placement_.host_of(home);
        return is_usable(host) && !is_taken_[place_of(host)] &&
               site_.domain_of(host) == site_.domain_of(placement_.host_of(other.front()));
      };
      if (other.size() != piece.size() || !std::ranges::all_of(other, can_lend)) continue;
      for (std::size_t index = 0; index < piece.size(); ++index) {
        take(piece[index], placement_.host_of(other[index]));
        is_taken_[place_of(piece[index].present)] = true;
        add_move(other[index], piece[index].present);
      }
      return true;
    }
    return false;
  }

  void note_displacement(Piece piece, Cohesion cohesion) {
    const NodeId usual = site_.domain_of(piece.front().usual);
    if (site_.domain_of(piece.front().host.value()) == usual) return;
    if (site_.domain_nodes_ > site_.cube_nodes_) plan_.cohesion = std::max(plan_.cohesion, cohesion);
    // The piece's own nodes are the likeliest cause, and then any other node of its domain.
    for (const NodeId first : {piece.front().usual, usual}) {
      const auto unfit = site_.unfit_.lower_bound(first);
      if (unfit == site_.unfit_.end() || site_.domain_of(unfit->first) != usual) continue;
      plan_.displaced_by.push_back(unfit->first);
      return;
    }
  }

  /// Returns true if this host would leave some of the home's work on a node that is down.
  bool strands(NodeId home, NodeId host) const {
    for (std::uint32_t offset = 0; offset < site_.cube_nodes_ && site_.working_.contains(home + offset); ++offset) {
      if (site_.problem_of(host + offset) == NodeProblem::down) return true;
    }
    return false;
  }

  /// A group that may not be split, and has found no domain, waits on its usual nodes unless other work has taken them.
  void send_home(std::uint32_t group_size) {
    for (const Piece piece : unseated_pieces(group_size)) {
      if (!std::ranges::all_of(piece, [&](const Seat& seat) { return is_vacant(seat.usual); })) continue;
      for (Seat& seat : piece) take(seat, seat.usual);
    }
  }

  /// Gives each home that has found no node a host all the same, since a node that is cut off may still have the paths
  /// that the job needs, and since idle work must not share a node with other work.
  void leave_the_rest() {
    const auto leave_on = [&](NodeId Seat::* own, bool even_if_down) {
      for (Seat& seat : seats_) {
        if (!seat.host && is_vacant(seat.*own) && (even_if_down || !strands(seat.home, seat.*own)))
          take(seat, seat.*own);
      }
    };
    leave_on(&Seat::present, false);
    if (site_.domain_nodes_ == site_.cube_nodes_) leave_on(&Seat::usual, false);
    leave_on(&Seat::present, true);
    auto vacated = seats_.begin();
    for (Seat& seat : seats_) {
      while (!seat.host && !is_vacant(vacated->present)) ++vacated;
      if (!seat.host) take(seat, vacated->present);
      if (strands(seat.home, *seat.host)) plan_.complete = false;
    }
  }

  void add_move(NodeId home, NodeId host) {
    if (host == placement_.host_of(home)) return;
    for (std::uint32_t offset = 0; offset < site_.cube_nodes_; ++offset)
      plan_.moves.push_back({home + offset, host + offset});
  }

  const Scheduler& site_;
  const Placement& placement_;
  std::span<const NodeId> lenders_;
  std::vector<Seat> seats_;
  /// These say of each of the site's nodes whether work has been lifted off it, and whether the plan puts work on it.
  std::vector<bool> is_vacated_;
  std::vector<bool> is_taken_;
  bool takes_slow_ = false;
  MovePlan plan_;
};

MovePlan Scheduler::plan(std::span<const NodeId> homes, Cohesion least, std::span<const NodeId> lenders) const {
  return homes.empty() ? MovePlan{} : Planner(*this, homes, lenders).plan(least);
}

}  // namespace lightcone
