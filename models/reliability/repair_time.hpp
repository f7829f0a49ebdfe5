#pragma once

#include "lightcone/random.hpp"
#include "lightcone/settings.hpp"

namespace lightcone {

/// How long a failed part stays down.
struct RepairTime {
  enum class Law : std::uint8_t { exponential, lognormal, fixed };

  Law law = Law::fixed;
  Seconds mean{};
  Seconds median{};  // of a lognormal

  Seconds draw(RandomStream& random) const;
};

/// From a time, or a table of distribution, mean and median.
RepairTime read_repair_time(const Value& value);

}  // namespace lightcone
