#pragma once

#include "lightcone/lists.hpp"
#include "packets/port_map.hpp"

namespace lightcone::packet {

/// How packets leave a NIC and go on from there: along a list of ports, or adaptively over a set of links.
struct Way {
  PortId port = none;
  std::uint32_t cursor = 0;
  bool adaptive = false;
};

/// A transfer that leaves its scale-up domain.
struct Connection {
  Transfer transfer;
  PatternId pattern;
  ProcessId source;
  ProcessId target;
  PairId first_pair;
  std::uint32_t pairs;
  std::uint32_t first_way = 0;
  std::uint32_t ways = 0;  // none while it has no path
  bool sprays = false;     // each packet takes another of its ways
  Picoseconds latency{};   // of its links
};

struct QueuePair {
  std::uint32_t connection;
  double weight;  // its bytes, as a multiple of its phase's
};

struct RoutedPattern {
  PairId first_pair = 0;
  PairId end_pair = 0;
  std::vector<LinkSpan> scale_up;  // each of one link
  Seconds latency{};               // of one step, as in the flow model
};

/// A program's transfers as queue pairs, on the routes of the flow model. Every rank has all of them. The pairs are
/// those of the healthy fabric, and take other ways when it changes.
class Connections {
 public:
  /// A hashed transfer has `queue_pairs` in each plane.
  Connections(const Program& program, const PortMap& map, const Router& healthy, std::uint32_t queue_pairs);

  /// Packets that are under way keep their ways.
  void reroute(const Router& router);

  const std::vector<QueuePair>& pairs() const { return pairs_; }
  const Connection& of(PairId pair) const { return connections_[pairs_[pair].connection]; }
  const RoutedPattern& operator[](PatternId id) const { return patterns_[id]; }

  /// One of a pair's ways, if it has any.
  Way way_of(PairId pair, std::uint64_t choice) const;

  /// The port at a cursor of a way that is not adaptive; the next is at the next. `none` at its end.
  PortId port_at(std::uint32_t cursor) const { return hops_[cursor]; }
  /// The links of an adaptive way, sorted and disjoint.
  std::span<const IdRange<LinkId>> links_at(std::uint32_t cursor) const { return spreads_[cursor]; }

 private:
  void route_pattern(const Router& router, PatternId id, bool first);
  void connect(const Transfer& transfer, PatternId pattern, const Route& route);
  void add_ways(const Router& router, Connection& connection, Route& route);
  void add_paths(const Connection& connection, std::span<const LinkSpan> spans);
  bool add_spread(const Connection& connection, std::span<const LinkSpan> spans);

  /// The links on which a route leaves its source, and the share of each.
  std::vector<LinkSpan> first_links(const Transfer& transfer, std::span<const LinkSpan> spans) const;
  bool is_end(DeviceId device, NicId own) const;

  const Program& program_;
  const PortMap& map_;
  const Router& healthy_;
  std::uint32_t queue_pairs_;
  IdVector<PatternId, RoutedPattern> patterns_;
  std::vector<Connection> connections_;
  std::vector<QueuePair> pairs_;
  std::vector<Way> ways_;
  std::vector<PortId> hops_;
  Lists<IdRange<LinkId>> spreads_;
};

}  // namespace lightcone::packet
