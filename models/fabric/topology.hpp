#pragma once

#include <map>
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

/// Of all networks together.
inline constexpr std::uint32_t most_cables = 40'000'000;

/// One network's parts, numbered from 0. The index of a NIC end is that of a port.
struct Blueprint {
  std::vector<Cable> cables;
  std::vector<Switch> switches;
  std::vector<RegionId> port_regions;                              // every region has a port
  std::vector<std::pair<std::uint32_t, CableId>> borrowed_cables;  // by ports that have none of their own

  RegionId regions() const;
  void add_cable(std::uint32_t tier, RegionId region, End lower, End upper);
  void add_switch(std::uint32_t tier, RegionId region, IdRange<CableId> uplinks = {});
};

struct SwitchTier {
  std::string name;
  std::uint32_t ports;
  Rate port_rate;        // slower cables share a split port
  bool passive = false;  // a circuit switch, which has no optics
};

/// What a file says of a tier's cables. It goes before the scenario's keys.
struct SurveyedCables {
  std::uint32_t level = 0;  // in the scenario's lists by tier
  std::string place;        // "FILE:LINE" of the longest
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
  double switches = 1;  // its share of the switches on a path
  double links = 1;     // and of a link, which is a half for a fibre to a circuit switch
  std::optional<SurveyedCables> surveyed;

  /// Its place in the scenario's lists by tier, given its place among the tiers.
  std::size_t level(std::size_t tier) const { return surveyed ? surveyed->level : tier; }
};

/// "leaf", "spine", "core", "core 2" and so on.
std::string level_name(std::uint32_t level);
/// The usual cables up to the switches of a level.
TierPlan tier_up_to(std::uint32_t level, Rate rate);

/// The ports come in runs of this many that are close together, such as those of a leaf group or a pod.
struct Block {
  std::uint32_t ports;
  double taper = 1;  // what its links to another block carry, over what its ports do
};

struct TopologyFacts {
  std::vector<TierPlan> cable_tiers;
  std::vector<SwitchTier> switch_tiers;
  Rate bisection;                   // across the narrowest cut into halves, in one direction
  std::uint32_t usable_ports = 0;   // the first so many can reach each other
  std::uint32_t swapped_ports = 0;  // that are swapped for spares as one, if circuit switches do that
  bool rings_both_ways = false;     // a port has a link for each direction of a ring
  bool has_leaves = true;           // a port's cable is of tier 0, and leads to a switch
  std::vector<Block> blocks;        // the smallest first

  // These are for a fabric from a file.
  bool irregular = false;    // the leaves of a region need not be alike
  bool rails_apart = false;  // ports of different rails cannot reach each other
  std::uint32_t missing_nics = 0;
  std::map<std::string, std::string> part_names;  // such as node/3, by the file's name in lower case
  std::vector<std::string> notes;                 // on what was made of the file
};

/// The shortest paths between two ports of a healthy network.
struct Reach {
  std::uint32_t hops;  // links crossed
  double paths;
};

/// The decisions of one flow at the forks of its path.
class Chooser {
 public:
  static Chooser hashed(std::uint64_t hash) { return {hash, false}; }

  /// Takes the digits of a number, the least significant first, as static routing does.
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

/// A port's part in traffic between all pairs: from one to another goes the first's `sends` times the second's `gets`.
struct PortShare {
  std::uint32_t port;
  double sends;
  double gets;
};

/// Roughly what traffic meets in a healthy network.
struct Passage {
  double congestion = 1;  // the load of its tightest link, over that of a port
  double mean_links = 2;
  double most_links = 2;
};

/// The structure of one network, from which it computes routes. A site has a copy for each plane, or for each rail.
///
/// Routing adds to a route's spans and avoided cables, and raises its latency to that of the trip. When it returns
/// false it has added no span.
class Topology {
 public:
  virtual ~Topology() = default;

  const TopologyFacts& facts() const { return facts_; }
  virtual Blueprint blueprint() const = 0;

  /// From port 0 to each other usable port.
  virtual std::vector<Reach> reaches() const = 0;

  /// Spreads a trip evenly over all healthy shortest paths. False if there is none.
  virtual bool spread(const Network& network, const Trip& trip, Route& route) const = 0;

  /// Puts a trip on the one path that it would choose in a healthy network. False if that is dead.
  virtual bool pick(const Network& network, const Trip& trip, Chooser chooser, Route& route) const = 0;

  /// Puts a trip on one healthy path. False if there is none.
  virtual bool pick_any(const Network& network, const Trip& trip, std::uint64_t hash, Route& route) const = 0;

  /// As `spread`, for all pairs at once. Only a topology without leaves, or an irregular one, needs it.
  virtual bool spread_all_pairs(const Network& network, std::span<const PortShare> demands, Route& route) const;

  /// When each of the ports from `first` to `last` sends to the one `distance` further on. A closed form.
  virtual Passage passage(std::uint32_t first, std::uint32_t last, double distance) const;

  /// The path of static routing, which depends on the destination alone.
  virtual Chooser static_choice(std::uint32_t to) const { return Chooser::digits_of(to); }

  /// The cables that `spread` may pool with this one. No span leaves its bundle.
  virtual IdRange<CableId> bundle_of(CableId cable) const { return {cable, 1}; }

  /// A port's place on a tour of the network in which neighbours are close.
  virtual std::uint32_t tour_position(std::uint32_t port) const { return port; }

 protected:
  TopologyFacts facts_;
};

}  // namespace lightcone
