// Spreads an all-to-all over the fabric. Where NICs hang from leaves, it routes between leaves and not between GPUs.

#include "program/mesh_load.hpp"

#include <algorithm>
#include <map>

#include "fabric/network.hpp"
#include "fabric/plane_shares.hpp"
#include "program/matching.hpp"

namespace lightcone {
namespace {

using Member = Mesh::Member;

/// Calls `visit` with each run of members that share a scale-up domain.
template <class Visit>
void for_each_domain(const Cluster& cluster, std::span<const Member> members, Visit visit) {
  while (!members.empty()) {
    const auto end = std::ranges::find_if(
        members, [&](const Member& one) { return cluster.domain_of(one.gpu) != cluster.domain_of(members[0].gpu); });
    visit(std::span(members.begin(), end));
    members = {end, members.end()};
  }
}

/// Returns one member that sends and gets as much as all of these. The first GPU stands for it in routes.
Member sum_of(std::span<const Member> members) {
  Member sum{members[0].gpu, 0, 0};
  for (const Member& one : members) sum = {sum.gpu, sum.sends + one.sends, sum.gets + one.gets};
  return sum;
}

/// Adds the traffic of all pairs of members, and then subtracts that of the pairs within a scale-up domain.
class MeshSpreader {
 public:
  MeshSpreader(const Router& router, SpanSum& sum)
      : router_(router), fabric_(router.fabric), inventory_(fabric_.inventory()), sum_(sum) {}

  std::optional<Seconds> spread(std::span<const Mesh> meshes) {
    for (const Mesh& mesh : meshes) {
      if (fabric_.topology().facts().has_leaves && !fabric_.topology().facts().irregular) {
        spread_by_leaf(route_irregular_members(mesh.members));
      } else {
        spread_by_topology(mesh.members);
      }
    }
    route_between_leaves();
    return connected_ ? std::optional(longest_) : std::nullopt;
  }

 private:
  NicId host_nic(GpuId gpu) const { return router_.placement.host_of(fabric_.nic_of(gpu)); }
  SwitchId leaf_of(CableId nic_cable) const { return {inventory_.cables[nic_cable].upper.index}; }
  SwitchId leaf_of(GpuId gpu) const { return leaf_of(inventory_.cables_of(host_nic(gpu))[0]); }

  std::uint32_t dead_uplinks(SwitchId leaf) const {
    return static_cast<std::uint32_t>(std::ranges::count_if(router_.health.impaired(inventory_.switches[leaf].uplinks),
                                                            [&](CableId id) { return !router_.health.alive(id); }));
  }

  /// Routes one pair through the fabric, and notes its latency and whether it has a path.
  const Route& route_of(GpuId from, GpuId to) {
    Transfer transfer = direct_transfer(fabric_, from, to);
    transfer.avoids_scale_up = true;
    router_.spread(transfer, route_);
    connected_ &= route_.exists;
    longest_ = std::max(longest_, route_.latency - route_.software);
    return route_;
  }

  /// Lets the topology spread the mesh. This is for fabrics without leaves, such as a torus, and irregular ones.
  void spread_by_topology(std::span<const Member> members) {
    std::vector<PortShare> demands;
    for (const Member& one : members) {
      demands.push_back({fabric_.spec().port_of(host_nic(one.gpu), 0).index, one.sends, one.gets});
    }
    const Network network{fabric_, router_.health, router_.placement,
                          fabric_.spec().port_of(host_nic(members[0].gpu), 0).network};
    Route all;
    connected_ &= fabric_.topology().spread_all_pairs(network, demands, all);
    sum_.add(all, 1);
    longest_ = std::max(longest_, all.latency);
    for_each_domain(fabric_.cluster(), members, [&](std::span<const Member> domain) {
      for (const Member& from : domain) {
        for (const Member& to : domain) {
          if (from.gpu != to.gpu) sum_.add(route_of(from.gpu, to.gpu), -from.sends * to.gets);
        }
      }
    });
  }

  /// Returns true if a NIC splits its traffic unevenly over its planes, since some of its ports are slow.
  bool favours_planes(NicId nic) const {
    const CableList cables = inventory_.cables_of(nic);
    const auto differs = [&](CableId cable) { return router_.health.speed(cable) != router_.health.speed(cables[0]); };
    return balances_planes(fabric_.spec()) && std::ranges::any_of(cables, differs);
  }

  /// Routes pair by pair for the members that need another plane, NIC or rail than the rest. Returns the rest.
  std::vector<Member> route_irregular_members(std::span<const Member> members) {
    const auto network_of = [&](GpuId gpu) { return fabric_.spec().port_of(host_nic(gpu), 0).network; };
    const auto is_cut = [&](CableId cable) {
      const std::uint32_t dead = dead_uplinks(leaf_of(cable));
      return !router_.health.alive(cable) || (dead > 0 && dead == inventory_.switches[leaf_of(cable)].uplinks.count);
    };
    std::vector<Member> regular;
    std::vector<Member> irregular;
    for (const Member& one : members) {
      const bool is_irregular = network_of(one.gpu) != network_of(members[members.size() / 2].gpu) ||
                                std::ranges::any_of(inventory_.cables_of(host_nic(one.gpu)), is_cut) ||
                                favours_planes(host_nic(one.gpu));
      (is_irregular ? irregular : regular).push_back(one);
    }
    const auto add = [&](const Member& from, const Member& to) {
      if (!connected_ || fabric_.cluster().domain_of(from.gpu) == fabric_.cluster().domain_of(to.gpu)) return;
      sum_.add(route_of(from.gpu, to.gpu), from.sends * to.gets);
    };
    for (const Member& one : irregular) {
      for (const Member& other : members) add(one, other);
      for (const Member& other : regular) add(other, one);
    }
    return regular;
  }

  /// Loads each member's own NIC links, and then the links between leaves with the sums of their members.
  void spread_by_leaf(const std::vector<Member>& members) {
    if (members.empty() || !connected_) return;
    const Member all = sum_of(members);
    std::map<SwitchId, Member> leaves;
    for_each_domain(fabric_.cluster(), members, [&](std::span<const Member> domain) {
      const Member own = sum_of(domain);
      std::map<SwitchId, Member> parts;
      for (const Member& one : domain) {
        add_nic(one.gpu, Direction::up, one.sends * (all.gets - own.gets));
        add_nic(one.gpu, Direction::down, one.gets * (all.sends - own.sends));
        add_to_leaf(parts, one);
        add_to_leaf(leaves, one);
      }
      for (const auto& [from, sender] : parts) {
        for (const auto& [to, receiver] : parts) add_between(sender, receiver, -sender.sends * receiver.gets);
      }
    });
    const std::vector<std::vector<Member>> classes = equivalence_classes(leaves);
    for (const std::vector<Member>& from : classes) {
      for (const std::vector<Member>& to : classes) add_between(from, to);
    }
  }

  /// Adds a member to the sum of its leaf. The leaf's first member stands for it in routes.
  void add_to_leaf(std::map<SwitchId, Member>& leaves, const Member& one) const {
    Member& leaf = leaves.try_emplace(leaf_of(one.gpu), Member{one.gpu, 0, 0}).first->second;
    leaf.sends += one.sends;
    leaf.gets += one.gets;
  }

  /// Groups the leaves whose routes are alike beyond their own uplinks. The intact leaves of a region form one class,
  /// and a leaf with a dead or slow uplink is a class by itself.
  std::vector<std::vector<Member>> equivalence_classes(const std::map<SwitchId, Member>& leaves) const {
    std::vector<std::vector<Member>> classes;
    std::map<RegionId, std::vector<Member>> intact;
    for (const auto& [id, leaf] : leaves) {
      const bool damaged = std::ranges::any_of(inventory_.cables_of(host_nic(leaf.gpu)), [&](CableId cable) {
        return !router_.health.impaired(inventory_.switches[leaf_of(cable)].uplinks).empty();
      });
      (damaged ? classes.emplace_back() : intact[inventory_.switches[id].region]).push_back(leaf);
    }
    for (auto& [region, leaves_of_region] : intact) classes.push_back(std::move(leaves_of_region));
    return classes;
  }

  /// Between two classes, the load depends only on what each leaf sends and gets in all, so a few routes give it.
  void add_between(const std::vector<Member>& senders, const std::vector<Member>& receivers) {
    if (&senders == &receivers) {
      for (const Member& from : senders) {
        for (const Member& to : receivers) add_between(from, to, from.sends * to.gets);
      }
      return;
    }
    const double sends = sum_of(senders).sends;
    const double gets = sum_of(receivers).gets;
    out_.clear();
    in_.clear();
    for (const Member& leaf : senders) out_.push_back(leaf.sends * gets);
    for (const Member& leaf : receivers) in_.push_back(leaf.gets * sends);
    match(out_, in_, 0,
          [&](std::size_t from, std::size_t to, double amount) { add_between(senders[from], receivers[to], amount); });
  }

  /// Notes traffic from one leaf to another. Several meshes may join the same two, and one route then serves all.
  void add_between(const Member& from, const Member& to, double amount) {
    constexpr std::size_t most_waiting = 1 << 20;
    if (from.gpu == to.gpu) return;
    const Transfer nothing = direct_transfer(fabric_, from.gpu, to.gpu, 0);
    between_leaves_.try_emplace({leaf_of(from.gpu), leaf_of(to.gpu)}, nothing).first->second.weight += amount;
    if (between_leaves_.size() == most_waiting) route_between_leaves();
  }

  /// Routes the traffic noted so far. It loads only the links above the leaves, since `add_nic` loads the others.
  void route_between_leaves() {
    const auto is_above_leaves = [&](LinkId link) {
      return !inventory_.is_scale_up(link) && inventory_.cables[inventory_.cable_of(link)].position.tier > 0;
    };
    for (const auto& [leaves, transfer] : std::exchange(between_leaves_, {})) {
      if (!connected_) return;
      for (const auto& [links, share] : route_of(transfer.from, transfer.to).spans) {
        if (is_above_leaves(links.first)) sum_.add(links, share * transfer.weight);
      }
    }
  }

  void add_nic(GpuId gpu, Direction direction, double amount) {
    const CableList planes = inventory_.cables_of(host_nic(gpu));
    for (const CableId cable : planes) sum_.add({inventory_.link(cable, direction), 1}, amount / size32(planes));
  }

  const Router& router_;
  const Fabric& fabric_;
  const Inventory& inventory_;
  SpanSum& sum_;
  std::map<std::pair<SwitchId, SwitchId>, Transfer> between_leaves_;
  Route route_;
  std::vector<double> out_;
  std::vector<double> in_;
  Seconds longest_{};
  bool connected_ = true;
};

}  // namespace

std::optional<Seconds> spread_meshes(std::span<const Mesh> meshes, const Router& router, SpanSum& sum) {
  return MeshSpreader(router, sum).spread(meshes);
}

}  // namespace lightcone
