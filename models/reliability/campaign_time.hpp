#pragma once

#include <limits>

#include "lightcone/time.hpp"

namespace lightcone {

using CampaignTime = Instant<Nanoseconds>;

/// The length of what is never over, such as a life with no failure or a transfer with no path.
inline constexpr Seconds endless{std::numeric_limits<double>::infinity()};

}  // namespace lightcone
