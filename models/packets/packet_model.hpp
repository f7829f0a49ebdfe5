#pragma once

#include "packets/network_task.hpp"
#include "packets/packet_report.hpp"
#include "packets/packet_spec.hpp"

namespace lightcone::packet {

/// Runs all actors of a program packet by packet. The report has series if links are measured. Collective.
NetworkOutcome simulate(const Team& team, const NetworkTask& task, const PacketSpec& spec, const FlowOptions& options);

}  // namespace lightcone::packet
