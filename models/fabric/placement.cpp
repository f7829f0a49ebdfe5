#include "fabric/placement.hpp"

#include <algorithm>

namespace lightcone {

Placement::Placement(const Fabric& fabric, IdVector<NodeId, NodeId> usual_hosts, std::vector<std::uint32_t> group_sizes)
    : gpus_per_node_(fabric.cluster().gpus_per_node),
      nics_per_node_(fabric.spec().all_nics_per_node()),
      usual_hosts_(std::move(usual_hosts)),
      homes_(fabric.cluster().nodes()),
      group_sizes_(std::move(group_sizes)) {
  while (usual_hosts_.size() < homes_.size()) usual_hosts_.push_back(usual_hosts_.next_id());
  hosts_ = usual_hosts_;
  for (const NodeId home : hosts_.ids()) homes_[hosts_[home]] = home;
}

void Placement::move(const Move& one) {
  places_in_moves_.resize(hosts_.size());
  if (hosts_[one.home] != usual_hosts_[one.home]) {
    const std::uint32_t place = places_in_moves_[one.home];
    places_in_moves_[moves_.back().home] = place;
    moves_[place] = moves_.back();
    moves_.pop_back();
  }
  if (one.host != usual_hosts_[one.home]) {
    places_in_moves_[one.home] = size32(moves_);
    moves_.push_back(one);
  }
  hosts_[one.home] = one.host;
  homes_[one.host] = one.home;
}

double Placement::speed_of(IdRange<GpuId> homes, const Health& health) const {
  double speed = 1;
  if (!health.has_impaired_gpus()) return speed;
  for (const GpuId gpu : homes) speed = std::min(speed, health.speed(host_of(gpu)));
  return speed;
}

}  // namespace lightcone
