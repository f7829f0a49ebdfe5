#include "workload/node_choice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lightcone/number_ranges.hpp"
#include "lightcone/random.hpp"

namespace lightcone {
namespace {

using Hosts = IdVector<NodeId, NodeId>;

/// Scale-up domains and cubes stay whole.
Hosts scatter(const Fabric& fabric, std::uint64_t seed) {
  const Cluster& cluster = fabric.cluster();
  const std::uint32_t unit = std::max(cluster.scale_up_gpus / cluster.gpus_per_node, fabric.swapped_nodes());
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

/// Each site's listed nodes in the order given, and then its others.
Hosts from_list(const Value& list, const Fabric& fabric, std::uint32_t job_nodes) {
  const Cluster& cluster = fabric.cluster();
  if (fabric.swapped_nodes() > 1) list.refuse("circuit switches choose whole cubes; use packed or scattered");
  std::vector<NodeId> listed;
  for (const Value& entry : list.is_list() ? list.list() : std::vector{list})
    read_nodes(entry, cluster.nodes(), listed);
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

}  // namespace

NodeChoice::NodeChoice(const Settings& job) {
  const Value placement = job.get("placement", "packed");
  if (!placement.is_text() || placement.text().find_first_of("0123456789") != std::string::npos) {
    list_ = placement;
  } else {
    scattered_ = placement.choice<bool>({"packed", "scattered"});
  }
}

Placement NodeChoice::place(const Fabric& fabric, std::uint32_t job_nodes, std::uint64_t seed) const {
  if (list_) return Placement(fabric, from_list(*list_, fabric, job_nodes));
  return Placement(fabric, scattered_ ? scatter(fabric, seed) : Hosts{});
}

}  // namespace lightcone
