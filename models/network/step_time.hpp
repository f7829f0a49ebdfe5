#pragma once

#include "lightcone/time.hpp"

namespace lightcone {

using StepTime = Instant<Picoseconds>;

}  // namespace lightcone
