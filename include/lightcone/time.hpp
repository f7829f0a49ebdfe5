#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace lightcone {

/// The tick of steps. It reaches 53 days, counting to `forever`.
using Picoseconds = std::chrono::duration<std::int64_t, std::pico>;
/// The tick of campaigns. It reaches 146 years.
using Nanoseconds = std::chrono::nanoseconds;
/// For arithmetic and settings. The engine's clocks are always whole ticks.
using Seconds = std::chrono::duration<double>;

struct SimulatedClock {};

/// A moment of a run, counted from its start.
template <class Tick>
using Instant = std::chrono::time_point<SimulatedClock, Tick>;

/// Longer than any run, yet two of them add without overflow.
template <class Tick>
inline constexpr Tick forever{Tick::max() / 2};

template <class Tick>
inline constexpr Instant<Tick> never{forever<Tick>};

/// A duration that is not negative, to the nearest tick and at most `forever`.
template <class Tick>
constexpr Tick to_ticks(Seconds time) {
  const double ticks = (time.count() * Tick::period::den) + 0.5;
  return ticks < static_cast<double>(forever<Tick>.count()) ? Tick{static_cast<std::int64_t>(ticks)} : forever<Tick>;
}

/// `time` later than `from`, and at most `never`.
template <class Tick>
constexpr Instant<Tick> after(Instant<Tick> from, Seconds time) {
  return std::min(from + to_ticks<Tick>(time), never<Tick>);
}

template <class Tick>
constexpr Seconds since_start(Instant<Tick> instant) {
  return instant.time_since_epoch();
}

}  // namespace lightcone
