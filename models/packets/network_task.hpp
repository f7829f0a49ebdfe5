#pragma once

#include "fabric/scripted_fault.hpp"
#include "network/program.hpp"

namespace lightcone {

/// A program, and the fabric as it meets it.
struct NetworkTask {
  const Program& program;
  const Fabric& fabric;
  const Placement& placement;
  std::span<const ScriptedFault> faults;
  std::span<const std::uint8_t> classes;  // of the first channels' packets; 0, the default, is served first
  std::uint32_t background = 0;           // so many of the last actors only get in the way of the others
};

}  // namespace lightcone
