#pragma once

#include <optional>
#include <vector>

#include "fabric/fabric.hpp"
#include "fabric/health.hpp"

namespace lightcone {

/// Which node does the work of which. A job is written for its home nodes, and a spare may stand in for one.
class Placement {
 public:
  struct Move {
    NodeId home;
    NodeId host;

    friend auto operator<=>(const Move&, const Move&) = default;
  };

  explicit Placement(const Fabric& fabric, const std::vector<Move>& moves = {}) : fabric_(&fabric) {
    for (const NodeId node : fabric.inventory().node_regions.ids()) hosts_.push_back(node);
    homes_ = hosts_;
    for (const Move& one : moves) move(one);
  }

  void move(const Move& one) {
    std::erase_if(moves_, [&](const Move& other) { return other.home == one.home; });
    if (one.host != one.home) moves_.push_back(one);
    hosts_[one.home] = one.host;
    homes_[one.host] = one.home;
  }

  /// Of the homes whose work is elsewhere.
  const std::vector<Move>& moves() const { return moves_; }

  /// Whose work a node does. None once that work has moved elsewhere.
  std::optional<NodeId> home_of(NodeId host) const {
    return hosts_[homes_[host]] == host ? std::optional(homes_[host]) : std::nullopt;
  }

  NodeId host_of(NodeId home) const { return hosts_[home]; }
  GpuId host_of(GpuId home) const { return {moved(home.index, fabric_->cluster().gpus_per_node)}; }
  NicId host_of(NicId home) const { return {moved(home.index, fabric_->spec().nics_per_node)}; }

  /// The speed of the slowest GPU that does the work of these.
  double speed_of(IdRange<GpuId> homes, const Health& health) const {
    double speed = 1;
    for (const GpuId gpu : homes) speed = std::min(speed, health.speed(host_of(gpu)));
    return speed;
  }

 private:
  std::uint32_t moved(std::uint32_t index, std::uint32_t per_node) const {
    return (hosts_[{index / per_node}].index * per_node) + (index % per_node);
  }

  const Fabric* fabric_;
  IdVector<NodeId, NodeId> hosts_;
  IdVector<NodeId, NodeId> homes_;  // the last that moved to each
  std::vector<Move> moves_;
};

}  // namespace lightcone
