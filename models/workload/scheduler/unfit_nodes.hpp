// This file finds the nodes that a job cannot use, because they are down or cut off from the fabric.

#pragma once

#include <boost/container/flat_map.hpp>
#include <optional>
#include <vector>

#include "fabric/health.hpp"

namespace lightcone {

/// The reasons why a node is unfit for work, with the most urgent first.
enum class NodeProblem : std::uint8_t { down, cut_off, slow };

using NodeProblems = boost::container::flat_map<NodeId, NodeProblem>;

/// Says when a node counts as cut off. By the usual rule, it must have lost more NICs than it can do without, or all
/// scale-up cables of a GPU. By the strict rule, it is enough that a NIC has lost any cable, or that one of the node's
/// leaves has lost half its uplinks.
enum class CutOffRule : bool { usual, strict };

/// Returns the node at this end of a cable, or nothing if the end is at a switch.
std::optional<NodeId> node_at_end(const Fabric& fabric, End end);

/// Returns a site's nodes that are cut off from the fabric. Crashes do not change them.
std::vector<NodeId> cut_off_nodes(const Fabric& fabric, const Health& health, std::uint32_t site,
                                  CutOffRule cut_off_rule);
/// Returns a site's nodes that are down, or cut off from the fabric.
NodeProblems unfit_nodes(const Fabric& fabric, const Health& health, std::uint32_t site, CutOffRule cut_off_rule);

}  // namespace lightcone
