#pragma once

#include <optional>
#include <vector>

#include "calibration/fitted.hpp"

namespace lightcone {

/// Some equal lives or repairs, in seconds. Those that have not ended last at least that long.
struct Spell {
  double length;
  bool ended;
  double count = 1;
};
using Spells = std::vector<Spell>;

double count_ended(const Spells& spells);

/// All time over the number that ended, of which there is at least one. The interval is exact for an exponential law.
Fitted exponential_mean(const Spells& spells);

/// A law by maximum likelihood.
struct ShapedLaw {
  Fitted shape;  // a Weibull's, or a lognormal's sigma
  Fitted mean;
  double gain;  // in the logarithm of the likelihood, over the exponential law
};

/// None from fewer than ten spells that ended.
std::optional<ShapedLaw> fit_weibull(const Spells& spells);

enum class LawForm : bool { weibull, lognormal };

/// The same among the laws whose mean is all time over the number that ended.
std::optional<ShapedLaw> fit_shape(const Spells& spells, LawForm form);

/// True if an exponential law would give such a gain less than once in a hundred times.
inline bool is_clear(const std::optional<ShapedLaw>& law) {
  constexpr double chi_squared_99 = 6.635;  // with one degree of freedom
  return law && 2 * law->gain > chi_squared_99;
}

}  // namespace lightcone
