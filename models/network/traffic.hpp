#pragma once

#include <filesystem>
#include <vector>

#include "network/flow_options.hpp"

namespace lightcone {

/// Bytes from one GPU to another, from a given time.
struct Flow {
  GpuId from;
  GpuId to;
  Bytes bytes;
  Seconds start;
  std::uint8_t priority = 0;  // the class of its packets
};

inline constexpr std::uint8_t lowest_priority = 7;

/// From a table with the columns src, dst, bytes and start_s. Where there is a `usual_priority`, it may have class too.
std::vector<Flow> read_flows(const std::filesystem::path& file, const Fabric& fabric,
                             std::optional<std::uint8_t> usual_priority = std::nullopt);

/// As one more actor, with one more channel.
void add_flow(Program& program, const Fabric& fabric, const Flow& flow);

/// Each flow's own time is the answer, so even the shortest must feel its rivals.
inline FlowOptions traffic_options() { return {.delay_share = 0.01}; }

}  // namespace lightcone
