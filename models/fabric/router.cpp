#include "fabric/router.hpp"

#include <algorithm>
#include <span>

#include "fabric/network.hpp"
#include "fabric/plane_shares.hpp"

namespace lightcone {
namespace {

/// The number of flows that a transfer is split into, and the key from which they hash their paths.
struct Flows {
  std::uint64_t key;
  std::uint32_t count;
  /// If this is set, flows that have only one path to choose from are listed as one.
  bool may_merge = true;
};

/// If this is empty, the transfer is spread over all its paths, as under adaptive routing.
using Connection = std::optional<Flows>;

/// Each flow hashes again until it finds a live path, so a dead link moves only its own flows.
bool place_flows(const Network& network, Trip trip, Flows flows, Route& route) {
  constexpr std::uint64_t attempts = 6;
  const FabricSpec& spec = network.fabric.spec();
  const Topology& topology = *spec.topology;
  if (flows.may_merge && topology.pick_only(network, trip, route)) return true;
  trip.share /= flows.count;
  if (spec.routing == Routing::fixed && topology.pick(network, trip, topology.static_choice(trip.to), route))
    return true;
  for (std::uint32_t flow = 0; flow < flows.count; ++flow) {
    const std::uint64_t own = mix(flows.key, flow);
    bool placed = false;
    for (std::uint64_t attempt = 0; attempt < attempts && !placed; ++attempt) {
      placed = topology.pick(network, trip, Chooser::hashed(mix(own, attempt)), route);
    }
    if (!placed && !topology.pick_any(network, trip, mix(own, attempts), route)) return false;
  }
  return true;
}

/// Returns the weight of a plane in a transfer between two NICs, and notes the cables that lower it as avoided.
double plane_weight(const Router& router, NicId from, NicId to, std::uint32_t plane, Route& route) {
  if (!balances_planes(router.fabric.spec())) return 1;
  double weight = 1;
  for (const NicId nic : {from, to}) {
    const CableId cable = router.fabric.inventory().cables_of(nic)[plane];
    if (router.health.speed(cable) < 1) route.avoided.push_back(cable);
    weight = std::min(weight, router.health.speed(cable));
  }
  return weight;
}

/// Returns the number by which switches hash a NIC. The addresses in a slice of circuit switches go by place, so a
/// spare cube takes over those of the cube that it replaces.
std::uint32_t address_of(const Router& router, NicId nic) {
  const Fabric& fabric = router.fabric;
  if (fabric.topology().facts().swapped_ports == 0) return nic.index;
  const NodeId host = fabric.node_of(nic);
  return fabric.nics_of(router.placement.home_of(host).value_or(host))[fabric.place_of(nic)].index;
}

/// Splits a transfer over the planes that have a path. Without failover, all planes must have one.
bool cross_fabric(const Router& router, NicId from, NicId to, Connection connection, Route& route) {
  const FabricSpec& spec = router.fabric.spec();
  const std::uint64_t hash =
      connection ? mix(mix(mix(spec.hash_key, address_of(router, from)), address_of(router, to)), connection->key) : 0;
  Port source = spec.port_of(from, 0);
  const Trip trip{source.index, spec.port_of(to, 0).index, 1};
  double weights = 0;
  for (std::uint32_t plane = 0; plane < spec.planes; ++plane, source.network += spec.networks_per_plane()) {
    const Network network{router.fabric, router.health, router.placement, source.network};
    const std::size_t before = route.spans.size();
    const bool found =
        connection ? place_flows(network, trip, {mix(hash, plane), connection->count, connection->may_merge}, route)
                   : spec.topology->spread(network, trip, route);
    if (!found && !spec.plane_failover) return false;
    if (!found) continue;
    const double weight = plane_weight(router, from, to, plane, route);
    if (weight != 1) {
      for (LinkSpan& span : std::span(route.spans).subspan(before)) span.share *= weight;
    }
    weights += weight;
  }
  if (weights != 1) {
    for (LinkSpan& span : route.spans) span.share /= weights;
  }
  return weights > 0;
}

bool cross_scale_up(const Router& router, GpuId from, GpuId to, Route& route) {
  if (from == to) return true;
  const Inventory& inventory = router.fabric.inventory();
  const auto take = [&](LinkId link) {
    const bool alive = router.health.least_rate({link, 1}).value > 0;
    if (!alive) route.avoided.push_back(inventory.cables_of(inventory.gpu_of(link)).first);
    route.spans.push_back({{link, 1}, 1});
    return alive;
  };
  const bool is_direct = inventory.mesh_gpus > 0;
  const bool found = is_direct ? take(inventory.mesh_link(from, to - router.fabric.cluster().domain_of(to)))
                               : take(inventory.scale_up_link(from, Direction::up)) &&
                                     take(inventory.scale_up_link(to, Direction::down));
  if (!found) return false;
  route.latency +=
      (is_direct ? 1 : 2) * router.fabric.spec().scale_up_latency + router.fabric.spec().transport.scale_up_hop;
  route.software += router.fabric.spec().transport.scale_up_hop;
  return true;
}

/// Returns the NIC of a rail that a GPU beside the NIC `near` can reach through scale-up. A last domain that is only
/// partly filled lacks some rails.
std::optional<NicId> nic_on_rail(const Fabric& fabric, NicId near, std::uint32_t rail) {
  const NicId nic{near.index - fabric.rail_of(near) + rail};
  return fabric.site_of(nic) == fabric.site_of(near) ? std::optional(nic) : std::nullopt;
}

/// Takes a transfer between one of its GPUs and the `nic` that it uses at that end, whose `own` NIC may be another. It
/// then crosses scale-up, unless that NIC is its node's spare.
bool reach_nic(const Router& router, GpuId gpu, NicId own, NicId nic, Direction direction, Route& route) {
  const Fabric& fabric = router.fabric;
  if (nic == own) return true;
  const bool is_spare = fabric.place_of(nic) >= fabric.spec().nics_per_node;
  const bool is_in_node = fabric.node_of(nic) == fabric.node_of(own);
  if (is_spare && is_in_node) return true;
  const GpuId relay = is_spare ? fabric.cluster().gpus_of(fabric.node_of(nic)).first : fabric.gpu_of(nic);
  if (!is_in_node && router.health.speed(relay) == 0) return false;
  return direction == Direction::up ? cross_scale_up(router, gpu, relay, route)
                                    : cross_scale_up(router, relay, gpu, route);
}

/// Routes a transfer through the NICs `from` and `to`, if both exist.
bool go_through(const Router& router, const Transfer& transfer, std::optional<NicId> from, std::optional<NicId> to,
                Connection connection, Route& route) {
  const Placement& placement = router.placement;
  route.spans.clear();
  route.latency = route.software = {};
  return from && to && cross_fabric(router, *from, *to, connection, route) &&
         reach_nic(router, placement.host_of(transfer.from), placement.host_of(transfer.from_nic), *from, Direction::up,
                   route) &&
         reach_nic(router, placement.host_of(transfer.to), placement.host_of(transfer.to_nic), *to, Direction::down,
                   route);
}

/// Splits a transfer evenly over the other NICs of its nodes that have a path. Its flows are dealt out among them.
bool fail_over(const Router& router, const Transfer& transfer, Connection connection, Route& route) {
  const Fabric& fabric = router.fabric;
  const std::uint32_t rails = fabric.spec().nics_per_node;
  const NicId from = router.placement.host_of(transfer.from_nic);
  const NicId to = router.placement.host_of(transfer.to_nic);
  const auto shifted = [&](NicId nic, std::uint32_t by) {
    return fabric.nics_of(fabric.node_of(nic))[(fabric.place_of(nic) + by) % rails];
  };
  // Packets take the listed paths in turn, so every rail must list as many.
  if (connection) connection = {connection->key, ceil_div(connection->count, std::max(rails - 1, 1U)), false};
  std::vector<LinkSpan> spans;
  Route best;
  std::uint32_t found = 0;
  for (std::uint32_t by = 1; by < rails; ++by) {
    const NicId target = shifted(to, by);
    const std::optional<NicId> source =
        fabric.spec().rails_apart() ? nic_on_rail(fabric, from, fabric.rail_of(target)) : shifted(from, by);
    if (!go_through(router, transfer, source, target, connection, route)) continue;
    ++found;
    spans.insert(spans.end(), route.spans.begin(), route.spans.end());
    if (route.latency >= best.latency) std::tie(best.latency, best.software) = std::pair(route.latency, route.software);
  }
  for (LinkSpan& span : spans) span.share /= found;
  route.spans = std::move(spans);
  route.latency = best.latency;
  route.software = best.software;
  return found > 0;
}

/// Routes a transfer between two scale-up domains. Where rails are not joined, it takes the destination's rail, or else
/// the source's. If it finds no path, it tries the spare rail, and last the nodes' other NICs.
bool leave_domain(const Router& router, const Transfer& transfer, Connection connection, Route& route) {
  const Fabric& fabric = router.fabric;
  const NicId from = router.placement.host_of(transfer.from_nic);
  const NicId to = router.placement.host_of(transfer.to_nic);
  const auto on_rail_of = [&](NicId nic) {
    const std::uint32_t rail = fabric.rail_of(nic);
    return go_through(router, transfer, nic_on_rail(fabric, from, rail), nic_on_rail(fabric, to, rail), connection,
                      route);
  };
  const auto spare_beside = [&](NicId nic) { return fabric.nics_of(fabric.node_of(nic))[fabric.spec().nics_per_node]; };
  const auto on_either_rail = [&](NicId source, NicId target) {
    return on_rail_of(target) || (fabric.rail_of(source) != fabric.rail_of(target) && on_rail_of(source));
  };
  const bool changes_rail = fabric.spec().rails_apart() && fabric.rail_of(from) != fabric.rail_of(to);
  const bool found =
      (changes_rail ? on_either_rail(from, to) : go_through(router, transfer, from, to, connection, route)) ||
      (fabric.spec().spare_rails > 0 && on_either_rail(spare_beside(from), spare_beside(to))) ||
      (fabric.spec().nic_failover && fail_over(router, transfer, connection, route));
  route.latency += fabric.spec().transport.network_hop;
  route.software += fabric.spec().transport.network_hop;
  return found;
}

void find_route(const Router& router, const Transfer& transfer, Connection connection, Route& route) {
  const auto& [fabric, health, placement] = router;
  route.spans.clear();
  route.avoided.clear();
  route.latency = route.software = {};
  const GpuId from = placement.host_of(transfer.from);
  const GpuId to = placement.host_of(transfer.to);
  const Cluster& cluster = fabric.cluster();
  const bool is_far = std::max(from, to) - std::min(from, to) >= cluster.scale_up_gpus;
  const bool leaves = transfer.avoids_scale_up || is_far || cluster.domain_of(from) != cluster.domain_of(to);
  route.exists = health.speed(from) > 0 && health.speed(to) > 0 &&
                 (leaves ? leave_domain(router, transfer, connection, route) : cross_scale_up(router, from, to, route));
  if (!route.exists) route.spans.clear();
}

}  // namespace

void Router::find(const Transfer& transfer, std::uint64_t connection, Route& route) const {
  find_route(*this, transfer,
             fabric.spec().routing == Routing::adaptive ? Connection() : Flows{connection, fabric.spec().flows}, route);
}

void Router::spread(const Transfer& transfer, Route& route) const { find_route(*this, transfer, std::nullopt, route); }

void Router::find_hashed(const Transfer& transfer, std::uint64_t connection, std::uint32_t flows, Route& route) const {
  find_route(*this, transfer, Flows{connection, flows}, route);
}

}  // namespace lightcone
