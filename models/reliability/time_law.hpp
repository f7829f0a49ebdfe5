#pragma once

#include "lightcone/random.hpp"
#include "lightcone/settings.hpp"

namespace lightcone {

/// The shapes that a scenario may give a Weibull law, and so those among which a fit chooses.
inline constexpr double least_shape = 0.2;
inline constexpr double most_shape = 20;

/// How long something takes, such as a repair.
struct TimeLaw {
  enum class Kind : std::uint8_t { exponential, lognormal, fixed, weibull };
  static constexpr std::array<std::string_view, 4> kind_names{"exponential", "lognormal", "fixed", "weibull"};

  Kind kind = Kind::fixed;
  Seconds mean{};
  Seconds median{};  // of a lognormal
  double shape = 1;  // of a Weibull

  Seconds draw(RandomStream& random) const;
};

/// From a time, or a table of distribution, mean, and median or shape.
TimeLaw read_time_law(const Value& value);

}  // namespace lightcone
