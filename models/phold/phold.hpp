#pragma once

#include <cstdint>

#include "lightcone/engine.hpp"

namespace lightcone {

struct PholdResult {
  std::uint64_t events = 0;
  std::uint64_t checksum = 0;  // of every process's events, in order
  EngineCounts counts;
};

/// PHOLD, the standard benchmark of parallel engines. Each process starts with one event. Each event makes another,
/// 0.1 + Exp(mean 0.9) later, and a quarter of them go to a random process. Collective.
PholdResult run_phold(const Team& team, ProcessId processes, Seconds end, std::uint64_t seed);

}  // namespace lightcone
