// Chooses which of each site's nodes host the job, and in which order.
#include "workload/scheduler/node_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "lightcone/number_ranges.hpp"
#include "lightcone/random.hpp"
#include "workload/rank_grid.hpp"
#include "workload/scheduler/allocation.hpp"
#include "workload/scheduler/torus_layout.hpp"

namespace lightcone {
namespace {

using Hosts = IdVector<NodeId, NodeId>;

/// Shuffles each site's nodes, but keeps scale-up domains and cubes whole.
Hosts scatter(const Fabric& fabric, std::uint64_t seed) {
  const Cluster& cluster = fabric.cluster();
  const std::uint32_t unit = std::max(nodes_per_domain(cluster), fabric.swapped_nodes());
  Hosts hosts;
  for (std::uint32_t site = 0; site < cluster.sites; ++site) {
    for (const NodeId node : cluster.nodes_of(site)) hosts.push_back(node);
    const auto first_of = [&](std::uint64_t index) { return hosts.end() - cluster.nodes_per_site + (index * unit); };
    RandomStream random(stream_key(seed, "placement"), 0, site);
    for (std::uint32_t left = cluster.nodes_per_site / unit; left > 1; --left) {
      if (const std::uint64_t other = random() % left; other + 1 < left)
        std::swap_ranges(first_of(left - 1), first_of(left), first_of(other));
    }
  }
  return hosts;
}

/// An entry is a number, or text such as "0-31, 64".
void read_nodes(const Value& entry, std::uint32_t nodes, std::vector<NodeId>& listed) {
  if (!entry.is_text()) {
    listed.push_back({entry.count(0, nodes - 1)});
    return;
  }
  const auto ranges = parse_ranges(entry.text(), nodes);
  if (!ranges) entry.refuse(fmt::format(R"(expected nodes from 0 to {}, as in "0-31, 64")", nodes - 1));
  for (const auto& [first, count] : *ranges) {
    for (const NodeId node : IdRange<NodeId>{{first}, count}) listed.push_back(node);
    if (listed.size() > nodes) entry.refuse("names a node twice");
  }
}

/// Returns each site's listed nodes in the order given, and then its others.
Hosts from_list(const Value& list, const Fabric& fabric, std::uint32_t job_nodes) {
  const Cluster& cluster = fabric.cluster();
  if (fabric.swapped_nodes() > 1) list.refuse("circuit switches choose whole cubes; use packed or scattered");
  std::vector<NodeId> listed;
  for (const Value& entry : list.one_or_list()) read_nodes(entry, cluster.nodes(), listed);
  std::vector<bool> taken(cluster.nodes());
  for (const NodeId node : listed) {
    if (taken[node.index]) list.refuse(fmt::format("names node {} twice", node.index));
    taken[node.index] = true;
  }
  Hosts hosts;
  for (std::uint32_t site = 0; site < cluster.sites; ++site) {
    const IdRange<NodeId> nodes = cluster.nodes_of(site);
    std::ranges::copy_if(listed, std::back_inserter(hosts), [&](NodeId node) { return nodes.contains(node); });
    if (const std::uint32_t count = hosts.next_id() - nodes.first; count < job_nodes) {
      list.refuse(fmt::format("has {} nodes of site {}, but the job needs {}", count, site, job_nodes));
    }
    for (const NodeId node : nodes) {
      if (!taken[node.index]) hosts.push_back(node);
    }
  }
  return hosts;
}

/// Returns the sizes, in whole nodes, of the groups that fit a scale-up domain and span nodes. The largest is first.
std::vector<std::uint32_t> sizes_that_fit(const GroupGpus& groups, const Cluster& cluster) {
  std::vector<std::uint32_t> sizes;
  for (const std::uint32_t gpus : {groups.rank_group, groups.expert, groups.tensor}) {
    const std::uint32_t nodes = gpus / std::gcd(gpus, cluster.gpus_per_node);
    if (nodes > 1 && nodes <= nodes_per_domain(cluster) && std::ranges::count(sizes, nodes) == 0)
      sizes.push_back(nodes);
  }
  std::ranges::sort(sizes, std::greater());
  return sizes;
}

/// Returns each site's nodes that `is_used` picks by their place in the site, and then its others.
Hosts used_first(const Cluster& cluster, const std::function<bool(std::uint32_t)>& is_used) {
  Hosts hosts;
  for (std::uint32_t site = 0; site < cluster.sites; ++site) {
    const IdRange<NodeId> nodes = cluster.nodes_of(site);
    for (const bool used : {true, false}) {
      for (const NodeId node : nodes) {
        if (is_used(node - nodes.first) == used) hosts.push_back(node);
      }
    }
  }
  return hosts;
}

/// Fills each scale-up domain with whole groups of `group` nodes, which may leave some of its nodes as spares.
struct Alignment {
  const Cluster& cluster;
  std::uint32_t group;

  std::uint32_t domain() const { return nodes_per_domain(cluster); }
  std::uint32_t used() const { return domain() / group * group; }
  /// Returns how many of a site's nodes a job can then have.
  std::uint32_t room() const {
    return (cluster.nodes_per_site / domain() * used()) + std::min(cluster.nodes_per_site % domain(), used());
  }

  void check(const Value& placement, std::uint32_t job_nodes) const {
    if (room() >= job_nodes) return;
    placement.refuse(fmt::format("uses {} of each scale-up domain's {} nodes, which leaves {} where the job needs {}",
                                 used(), domain(), room(), job_nodes));
  }

  Hosts from_the_start() const {
    return used_first(cluster, [&](std::uint32_t place) { return place % domain() < used(); });
  }

  /// Gives each domain as few groups as will do. Any domains that are then left over lie at even distances.
  Hosts evenly(std::uint32_t job_nodes) const {
    const std::uint32_t domains = cluster.nodes_per_site / domain();
    if (domains * used() < job_nodes) return from_the_start();
    const std::uint32_t each = ceil_div(job_nodes, domains * group) * group;
    const std::uint64_t spare = domains - ceil_div(job_nodes, each);
    return used_first(cluster, [&](std::uint32_t place) {
      const std::uint32_t number = place / domain();
      return number < domains && (number + 1) * spare / domains == number * spare / domains && place % domain() < each;
    });
  }
};

/// Aligns the job if packing would split a tensor or expert group that fits a domain, and if the site has the room.
Hosts align_if_needed(const Cluster& cluster, std::uint32_t job_nodes, const GroupGpus& groups) {
  const auto is_split = [&](std::uint32_t gpus) {
    return gpus < cluster.scale_up_gpus && cluster.scale_up_gpus % gpus != 0;
  };
  if (!is_split(groups.expert) && !is_split(groups.tensor)) return {};
  for (const std::uint32_t size : sizes_that_fit(groups, cluster)) {
    if (const Alignment alignment{cluster, size}; alignment.room() >= job_nodes) return alignment.from_the_start();
  }
  return {};
}

bool is_fixed_torus(const Fabric& fabric) {
  return !fabric.topology().facts().axes.empty() && fabric.topology().facts().swapped_ports == 0;
}

}  // namespace

GroupGpus group_gpus_of(const TrainingSpec& spec, const RankGrid& grid) {
  // With no pipelines, the rank groups that shard one copy of the state belong together, unless that is all of them.
  const std::uint32_t sharing =
      std::lcm(grid.size(Axis::shards) * spec.tp, grid.rank_group_gpus()) / grid.rank_group_gpus();
  const std::uint32_t stages = spec.stages_outermost ? 1 : spec.pp;
  return {grid.rank_group_gpus(), spec.model.experts ? spec.ep * spec.expert_tp : 1, spec.tp,
          spec.pp == 1 && sharing < grid.pipelines() ? sharing : stages};
}

NodeChoice::NodeChoice(const Settings& job) : value_(job.get("placement", "auto")) {
  if (value_.is_text() && value_.text().find_first_of("0123456789") == std::string::npos) {
    way_ = value_.choice<Way>({"auto", "packed", "scattered", "aligned", "spread"});
  }
}

Placement NodeChoice::place(const Fabric& fabric, std::uint32_t job_nodes, std::uint64_t seed,
                            const GroupGpus& groups) const {
  const std::vector<std::uint32_t> sizes = sizes_that_fit(groups, fabric.cluster());
  const auto placed_on = [&](Hosts hosts) { return Placement(fabric, std::move(hosts), sizes); };
  if (way_ == Way::scattered) return placed_on(scatter(fabric, seed));
  if (way_ == Way::listed) return placed_on(from_list(value_, fabric, job_nodes));
  // Circuit switches can join any cubes, so it does not matter which they are.
  if (way_ == Way::packed || fabric.swapped_nodes() > 1) return placed_on({});
  if (way_ == Way::automatic && groups.stages > 0 && is_fixed_torus(fabric)) {
    if (Hosts hosts = lay_onto_torus(fabric, job_nodes, groups.rank_group, groups.stages); !hosts.empty())
      return placed_on(std::move(hosts));
  }
  if (way_ == Way::automatic) return placed_on(align_if_needed(fabric.cluster(), job_nodes, groups));
  const Alignment alignment{fabric.cluster(), sizes.empty() ? 1 : sizes.front()};
  alignment.check(value_, job_nodes);
  return placed_on(way_ == Way::spread ? alignment.evenly(job_nodes) : alignment.from_the_start());
}

Fabric fabric_as_met(const Fabric& fabric, const Placement& placement, std::uint32_t job_nodes) {
  Fabric as_met = fabric.with_domains_of(domain_gpus(fabric.cluster(), placement, job_nodes));
  if (!is_fixed_torus(fabric)) return as_met;
  Hosts hosts;
  for (const NodeId home : IdRange<NodeId>{{0}, fabric.cluster().nodes()})
    hosts.push_back(placement.usual_host_of(home));
  return as_met.with_nodes_at(std::move(hosts));
}

std::uint32_t domain_gpus(const Cluster& cluster, const Placement& placement, std::uint32_t job_nodes) {
  if (cluster.scale_up_gpus <= cluster.gpus_per_node) return cluster.scale_up_gpus;
  const auto domain_of = [&](NodeId home) { return cluster.domain_of(cluster.gpus_of(placement.host_of(home)).first); };
  std::uint32_t nodes = 0;
  for (std::uint32_t site = 0; site < cluster.sites; ++site) {
    const IdRange<NodeId> homes = Allocation(cluster, job_nodes).homes_in(site);
    for (std::uint32_t index = 1; index < homes.count; ++index) {
      if (domain_of(homes[index]) != domain_of(homes[index - 1])) nodes = std::gcd(nodes, index);
    }
  }
  return nodes == 0 ? cluster.scale_up_gpus : nodes * cluster.gpus_per_node;
}

}  // namespace lightcone
