#pragma once

#include <optional>
#include <vector>

#include "fabric/fabric.hpp"
#include "fabric/health.hpp"

namespace lightcone {

/// Which node does the work of which. A job is written for nodes that are called its homes. Each home has a usual host,
/// and another node may stand in for that one.
class Placement {
 public:
  struct Move {
    NodeId home;
    NodeId host;

    friend auto operator<=>(const Move&, const Move&) = default;
  };

  /// `usual_hosts` orders each site's nodes. By default every node is its own host.
  explicit Placement(const Fabric& fabric, IdVector<NodeId, NodeId> usual_hosts = {},
                     std::vector<std::uint32_t> group_sizes = {});

  void move(const Move& one);

  /// Runs of each of these numbers of homes should stay in one scale-up domain. The largest is first.
  const std::vector<std::uint32_t>& group_sizes() const { return group_sizes_; }

  /// Lists the homes whose work is not with its usual host, in no particular order.
  const std::vector<Move>& moves() const { return moves_; }

  /// Whose work a node does. None once that work has moved elsewhere.
  std::optional<NodeId> home_of(NodeId host) const {
    return hosts_[homes_[host]] == host ? std::optional(homes_[host]) : std::nullopt;
  }

  NodeId usual_host_of(NodeId home) const { return usual_hosts_[home]; }
  NodeId host_of(NodeId home) const { return hosts_[home]; }
  GpuId host_of(GpuId home) const { return {moved(home.index, gpus_per_node_)}; }
  NicId host_of(NicId home) const { return {moved(home.index, nics_per_node_)}; }

  /// The speed of the slowest GPU that does the work of these.
  double speed_of(IdRange<GpuId> homes, const Health& health) const;

 private:
  std::uint32_t moved(std::uint32_t index, const Divisor& per_node) const {
    return (hosts_[{index / per_node}].index * per_node) + (index % per_node);
  }

  Divisor gpus_per_node_;
  Divisor nics_per_node_;
  IdVector<NodeId, NodeId> usual_hosts_;
  IdVector<NodeId, NodeId> hosts_;
  IdVector<NodeId, NodeId> homes_;  // the last that came to each
  std::vector<Move> moves_;
  IdVector<NodeId, std::uint32_t> places_in_moves_;  // It is empty until the first move.
  std::vector<std::uint32_t> group_sizes_;
};

}  // namespace lightcone
