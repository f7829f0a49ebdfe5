#include "fabric/router.hpp"

#include "lightcone/random.hpp"

namespace lightcone {
namespace {

/// Each queue pair hashes again until it finds a live path, so a dead link moves only its own flows.
bool hash_flows(const Router& router, NicId from, NicId to, std::uint64_t connection, Route& route) {
  constexpr std::uint64_t attempts_before_doubt = 4;
  const FabricSpec& spec = router.fabric.spec();
  const Topology& topology = router.fabric.topology();
  const std::uint64_t hash = mix(mix(mix(spec.hash_key, from.index), to.index), connection);
  for (std::uint32_t pair = 0; pair < spec.queue_pairs; ++pair) {
    const std::uint64_t flow = mix(hash, pair);
    for (std::uint64_t attempt = 0;
         !topology.pick(from, to, mix(flow, attempt), 1.0 / spec.queue_pairs, router.health, route); ++attempt) {
      if (Route all; attempt == attempts_before_doubt && !topology.spread(from, to, router.health, all)) {
        route = all;
        return false;
      }
    }
  }
  return true;
}

}  // namespace

void Router::find(const Transfer& transfer, std::uint64_t connection, Route& route) const {
  route.spans.clear();
  route.avoided.clear();
  route.latency = {};
  const FabricSpec& spec = fabric.spec();
  const GpuId from = placement.host_of(transfer.from);
  const GpuId to = placement.host_of(transfer.to);
  route.exists = health.speed(from) > 0 && health.speed(to) > 0;
  if (!route.exists) return;

  if (transfer.avoids_scale_up || spec.cluster.domain_of(from) != spec.cluster.domain_of(to)) {
    const NicId from_nic = placement.host_of(transfer.from_nic);
    const NicId to_nic = placement.host_of(transfer.to_nic);
    route.exists = spec.routing == Routing::adaptive ? fabric.topology().spread(from_nic, to_nic, health, route)
                                                     : hash_flows(*this, from_nic, to_nic, connection, route);
    route.latency += spec.transport.network_hop;
  } else if (from != to) {
    route.spans.push_back({{fabric.inventory().scale_up_link(from, Direction::up), 1}, 1});
    route.spans.push_back({{fabric.inventory().scale_up_link(to, Direction::down), 1}, 1});
    route.latency = 2 * spec.scale_up_latency + spec.transport.scale_up_hop;
  }
}

}  // namespace lightcone
