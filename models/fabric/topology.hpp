#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "fabric/inventory.hpp"
#include "fabric/route.hpp"
#include "lightcone/random.hpp"
#include "lightcone/units.hpp"

namespace lightcone {

struct Network;
class NetworkWiring;

/// All networks together may have at most this many cables.
inline constexpr std::uint32_t most_cables = 40'000'000;

struct SwitchTier {
  std::string name;
  std::uint32_t ports;
  /// Cables that are slower than this share a split port.
  Rate port_rate;
  /// This is set for a circuit switch, which has no optics.
  bool passive = false;
};

/// What a fabric file says about the cables of one tier. It takes precedence over the scenario's keys.
struct SurveyedCables {
  /// This is the tier's index into the scenario's per-tier lists.
  std::uint32_t level = 0;
  /// This is the "FILE:LINE" of the longest cable, for error messages.
  std::string place;
  std::string medium;
  std::optional<Metres> mean_length;
  Metres longest;
  std::optional<Seconds> latency;
};

/// A tier of cables, as the topology asks for it.
struct TierPlan {
  std::string name;
  Rate rate;
  std::string usual_medium;
  Metres usual_length;
  /// Each cable of a path adds the latency of this many switches.
  double switches = 1;
  /// Each cable makes up this much of a link. It is a half for a fibre to a circuit switch.
  double links = 1;
  std::optional<SurveyedCables> surveyed;

  /// Returns the tier's index into the scenario's per-tier lists, given its index among the topology's tiers.
  std::size_t level(std::size_t tier) const { return surveyed ? surveyed->level : tier; }
};

/// Returns "leaf", "spine", "core", "core 2" and so on, for levels from 0 up.
std::string level_name(std::uint32_t level);
/// Returns the default plan for the cables that lead up to the switches of a level.
TierPlan tier_up_to(std::uint32_t level, Rate rate);

/// One level of locality: the network's ports come in runs that are close together, such as a leaf group or a pod.
struct Block {
  std::uint32_t ports;
  /// This is the capacity of a block's links to another block, divided by that of its ports.
  double taper = 1;
};

/// What the rest of the program needs to know about a topology, apart from its parts and routes.
struct TopologyFacts {
  std::vector<TierPlan> cable_tiers;
  std::vector<SwitchTier> switch_tiers;
  /// This is the capacity across the narrowest cut into halves, in one direction.
  Rate bisection;
  /// This many ports, from the first on, can reach each other.
  std::uint32_t usable_ports = 0;
  /// Circuit switches replace this many ports at a time with spares. It is 0 without circuit switches.
  std::uint32_t swapped_ports = 0;
  /// This is set if a port has a link for each direction of a ring.
  bool rings_both_ways = false;
  /// This is set if each port's cable is of tier 0 and leads to a switch.
  bool has_leaves = true;
  /// This is set if every path climbs through blocks of switches and then descends, as in a Clos. Otherwise a transfer
  /// takes any path that is left.
  bool routes_up_and_down = false;
  /// Lists the levels of locality, with the smallest blocks first.
  std::vector<Block> blocks;
  /// Lists the three sizes of a torus, or of its slice. It is empty for other topologies.
  std::vector<std::uint32_t> axes;

  // The remaining members matter only for a fabric from a file.
  /// This is set if the leaves of a region need not be alike.
  bool irregular = false;
  /// This is set if ports of different rails cannot reach each other.
  bool rails_apart = false;
  std::uint32_t missing_nics = 0;
  /// Maps the file's names, in lower case, to names such as node/3.
  std::map<std::string, std::string> part_names;
  /// Maps the name of a director switch, in lower case, to the names of its chips, such as switch/3.
  std::map<std::string, std::vector<std::string>> chassis;
  /// Gives, for each cable of the network, by how much its delay exceeds its tier's mean. It is empty if none does.
  std::vector<Seconds> delay_offsets;
  /// These tell the user how the file was interpreted.
  std::vector<std::string> notes;
};

/// The length and the number of the shortest paths between two ports of a healthy network.
struct Reach {
  std::uint32_t hops;  // links crossed
  double paths;
};

/// Makes the choices of one flow wherever its path forks.
class Chooser {
 public:
  static Chooser hashed(std::uint64_t hash) { return {hash, false}; }

  /// Makes the choices from the digits of a number, the least significant first, as static routing does.
  static Chooser digits_of(std::uint64_t number) { return {number, true}; }

  bool is_static() const { return digits_; }

  std::uint32_t next(std::uint32_t choices) {
    if (!digits_) return static_cast<std::uint32_t>((((state_ = mix(state_, 0)) >> 32) * choices) >> 32);
    return static_cast<std::uint32_t>(std::exchange(state_, state_ / choices) % choices);
  }

 private:
  Chooser(std::uint64_t state, bool digits) : state_(state), digits_(digits) {}

  std::uint64_t state_;
  bool digits_;
};

/// A `share` of a transfer, between two ports of one network.
struct Trip {
  std::uint32_t from;
  std::uint32_t to;
  double share;
};

/// A port's part in traffic between all pairs. The traffic from one port to another is the first's `sends` times the
/// second's `gets`.
struct PortShare {
  std::uint32_t port;
  double sends;
  double gets;
};

/// A closed-form estimate of the paths that some traffic takes in a healthy network.
struct PathEstimate {
  /// This is the load on the tightest link, divided by the load on a port.
  double congestion = 1;
  /// These are the mean and the largest number of links on a path.
  double mean_links = 2;
  double most_links = 2;
};

/// The structure of one network, from which it computes routes. A site has a copy of the network for each plane, and in
/// a rail-only fabric for each rail of each plane.
///
/// The routing functions add to a route's spans and avoided cables, and raise its latency to that of the trip. One that
/// returns false has added no span.
class Topology {
 public:
  virtual ~Topology() = default;

  const TopologyFacts& facts() const { return facts_; }
  /// Returns the parts of the network, and how they are joined.
  virtual std::shared_ptr<const NetworkWiring> wiring() const = 0;

  /// Describes the shortest paths from port 0 to each other usable port.
  virtual std::vector<Reach> reaches() const = 0;

  /// Spreads a trip over all live shortest paths, by `Network::weight`. Returns false if there is none.
  virtual bool spread(const Network& network, const Trip& trip, Route& route) const = 0;

  /// Puts a trip on the one path that `chooser` would pick in a healthy network. Returns false if that path is dead.
  virtual bool pick(const Network& network, const Trip& trip, Chooser chooser, Route& route) const = 0;

  /// Puts a trip on its path if a healthy network has just one shortest path for it, and that is alive. All its flows
  /// would pick that path, so this saves hashing them. A topology may always return false.
  virtual bool pick_only(const Network& /*network*/, const Trip& /*trip*/, Route& /*route*/) const { return false; }

  /// Puts a trip on one healthy path. Returns false if there is none.
  virtual bool pick_any(const Network& network, const Trip& trip, std::uint64_t hash, Route& route) const = 0;

  /// Does what `spread` does, for all pairs of ports at once. Only a topology that has no leaves, or is irregular,
  /// needs to implement it.
  virtual bool spread_all_pairs(const Network& network, std::span<const PortShare> demands, Route& route) const;

  /// Estimates the paths when each port from `first` to `last` sends to the port that is `distance` further on.
  virtual PathEstimate path_estimate(std::uint32_t first, std::uint32_t last, double distance) const;

  /// Returns the choices of static routing, which depend only on the destination.
  virtual Chooser static_choice(std::uint32_t to) const { return Chooser::digits_of(to); }

  /// Returns the cable's link bundle: the cables with which `spread` may pool it. A span never leaves its bundle.
  virtual IdRange<CableId> bundle_of(CableId cable) const { return {cable, 1}; }

  /// Returns a port's place on a tour of the network in which neighbours are close together. Rings follow this tour.
  virtual std::uint32_t tour_position(std::uint32_t port) const { return port; }

  /// Returns a measure of how far apart two ports are, by which the nearest spare is chosen.
  virtual std::uint32_t distance(std::uint32_t from, std::uint32_t to) const {
    return from < to ? to - from : from - to;
  }

  /// Returns a port's place along each of the `axes`.
  virtual std::array<std::uint32_t, 3> coordinates_of(std::uint32_t /*port*/) const { return {}; }

 protected:
  TopologyFacts facts_;
};

}  // namespace lightcone
