#pragma once

#include <map>
#include <mutex>
#include <shared_mutex>
#include <tuple>

#include "fabric/import/site_plan.hpp"
#include "fabric/packing.hpp"
#include "fabric/topologies/graph_topology.hpp"

namespace lightcone {

/// The topology of a fabric from a file: any graph of switches, with the nodes' ports at its edge. Vertices are the
/// ports, and then the switches. Routes follow the distances from each leaf, which are worked out when first needed.
class FileTopology final : public GraphTopology {
 public:
  /// Returns the facts and tables of a plan's topology.
  static std::vector<std::byte> pack(const SitePlan& plan);
  /// The tables stay where they lie. They are shared under `key`, and the distances under keys that follow from it.
  FileTopology(std::uint64_t key, Unpacker tables);

  std::shared_ptr<const NetworkWiring> wiring() const override { return wiring_; }
  bool spread_all_pairs(const Network& network, std::span<const PortShare> demands, Route& route) const override;
  Chooser static_choice(std::uint32_t to) const override { return Chooser::digits_of(places_[to]); }

  IdRange<CableId> bundle_of(CableId cable) const override { return bundles_[cable.index]; }

 private:
  class AllPairs;
  using Distance = std::uint16_t;
  static constexpr Distance unreachable = UINT16_MAX;

  /// The distances of all switches from each of 64 consecutive leaves.
  struct Batch {
    std::once_flag once;
    HostBlock block;
    std::span<const Distance> distances;
  };

  /// Gives the distance of any switch from the nearest of some leaves.
  struct LeafDistances {
    Distance of(Vertex vertex) const {
      Distance least = unreachable;
      for (const Distance* row : rows) least = std::min(least, row[vertex - first_switch]);
      return least;
    }

    Vertex first_switch;
    boost::container::small_vector<const Distance*, 4> rows;
  };

  /// Describes a switch's hops to other switches.
  struct Neighbours {
    IdRange<CableId> uplinks;
    /// Switches are **twins** if they have only uplinks, of the same kinds and to the same switches, as the leaves of a
    /// pod do. This is the first of its twins, which may be itself.
    Vertex twin;
    /// This is set if the hops are in the order of the switches that they lead to.
    bool is_sorted;
  };

  /// Consecutive cables of one bundle, each of which carries the same share of the traffic between two leaves.
  struct Run {
    std::uint32_t first;
    std::uint32_t count;
    /// If this is set, they are uplinks of one of the two leaves, and `first` counts from its first uplink.
    bool is_uplink;
    Direction direction;
    std::uint8_t tier;
    double share;
    /// This sums the cables' delay offsets, unless they are uplinks of those leaves.
    Seconds delay_offset{};
  };

  /// The runs that have been worked out, by the first twins of their leaves and by whether hops were weighted.
  struct KeptRuns {
    std::shared_mutex mutex;
    std::map<std::tuple<Vertex, Vertex, bool>, std::shared_ptr<const std::vector<Run>>> runs;
    std::size_t count = 0;
  };

  static std::vector<Neighbours> describe_neighbours(const Blueprint& blueprint, const Lists<Hop>& hops,
                                                     Vertex first_switch);

  Vertex vertex_of(const Network& /*network*/, std::uint32_t port) const override { return owners_[port]; }
  void minimal_hops(const Network& network, Vertex from, Vertex to, Hops& hops) const override;
  void all_hops(const Network* network, Vertex from, Hops& hops) const override;
  bool spread_minimal(const Network& network, Vertex from, Vertex to, Route& route) const override;

  /// Adds the hops that bring a switch nearer to a leaf, which must be another.
  void hops_towards(Vertex from, Vertex leaf, Hops& hops) const;
  /// These three describe the shortest paths between two leaves of a healthy network: hop by hop with the share of
  /// each, joined into runs, and as kept for all their twins.
  std::vector<std::pair<Hop, double>> shares_between(Vertex from, Vertex to, bool weighted) const;
  std::vector<Run> runs_between(Vertex from, Vertex to, bool weighted) const;
  std::shared_ptr<const std::vector<Run>> kept_runs(Vertex from, Vertex to, bool weighted) const;

  /// Returns the distance of each switch from one leaf.
  const Distance* distances_of(Vertex vertex) const;
  /// Returns the distances from the leaves that a port's hops lead to.
  LeafDistances distances_from(std::span<const Hop> port_hops) const;
  std::vector<Distance> measure(std::uint32_t first_leaf) const;

  std::uint64_t key_;
  /// This keeps the block into which the views below point.
  std::shared_ptr<const NetworkWiring> wiring_;
  std::uint32_t ports_ = 0;
  std::span<const std::uint32_t> owners_;
  /// Gives each port's place when the ports are counted leaf by leaf.
  std::span<const std::uint32_t> places_;
  std::span<const IdRange<CableId>> bundles_;
  std::span<const Neighbours> neighbours_;
  /// These two list each vertex's hops to switches, and to ports.
  ListsView<Hop> to_switches_;
  ListsView<Hop> to_ports_;
  mutable std::vector<Batch> batches_;
  mutable KeptRuns kept_;
};

}  // namespace lightcone
