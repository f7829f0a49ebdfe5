#pragma once

#include <filesystem>
#include <vector>

#include "fabric/scripted_fault.hpp"
#include "network/outcome.hpp"

namespace lightcone {

/// Bytes from one GPU to another, from a given time.
struct Flow {
  GpuId from;
  GpuId to;
  Bytes bytes;
  Seconds start;
};

/// From a table with the columns src, dst, bytes and start_s.
std::vector<Flow> read_flows(const std::filesystem::path& file, const Fabric& fabric);

/// Flow i is actor i of the outcome. Collective.
Outcome simulate_traffic(const Team& team, const Fabric& fabric, const std::vector<Flow>& flows,
                         std::span<const ScriptedFault> faults);

}  // namespace lightcone
