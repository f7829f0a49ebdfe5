#pragma once

#include <cstdint>

#include "lightcone/settings.hpp"

namespace lightcone {

inline constexpr std::uint32_t most_replicas = 10'000'000;

/// [study].
struct StudySpec {
  std::uint32_t replicas;
};

StudySpec read_study(const Settings& scenario);

}  // namespace lightcone
