#pragma once

#include <array>
#include <map>
#include <optional>

#include "fabric/health.hpp"

namespace lightcone {

enum class Ailment : std::uint8_t { down, cut_off, slow };
inline constexpr std::array ailments_by_urgency{Ailment::down, Ailment::cut_off, Ailment::slow};

using Ailments = std::map<NodeId, Ailment>;

/// To the wary, a node is cut off once a NIC has lost any link, or a leaf of it has lost half its uplinks.
enum class Caution : bool { usual, wary };

/// The node that has this end of a cable. None if a switch has it.
std::optional<NodeId> node_at_end(const Fabric& fabric, End end);

/// A site's nodes that are down, or cut off from the fabric.
Ailments unfit_nodes(const Fabric& fabric, const Health& health, std::uint32_t site, Caution caution);

}  // namespace lightcone
