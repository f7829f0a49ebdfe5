#pragma once

#include <optional>
#include <vector>

#include "fabric/fabric_spec.hpp"
#include "fabric/per_tier.hpp"

namespace lightcone {

/// How fast some parts age through the year, against parts at the reference temperature.
class Ageing {
 public:
  Ageing() = default;

  /// `paces` are those of equal stretches of a year, from the start of the run.
  explicit Ageing(const std::vector<double>& paces);

  double mean_pace() const { return mean_pace_; }

  /// What a part has aged from the start of the run until a time, and the inverse.
  Seconds aged_by(Seconds time) const;
  Seconds time_of(Seconds aged) const;

 private:
  double mean_pace_ = 1;
  std::vector<double> shares_;  // of a year's ageing, before each stretch and at the end; none if the pace is even
};

/// [thermal]: the temperature of parts, in °C. Without that table all are at their reference.
class Climate {
 public:
  explicit Climate(const Settings& thermal);

  /// Of transceivers, in eV, unless their cause has its own.
  double usual_activation_energy() const { return activation_energy_; }

  /// By Arrhenius. Parts with no tier of cables have the plain temperature of their cooling.
  Ageing ageing(double activation_energy, const FabricSpec& fabric, std::optional<std::size_t> tier) const;

 private:
  Settings settings_;
  PerTier tier_rises_;
  double reference_ = 0;
  double plain_ = 0;
  double swing_ = 0;
  double activation_energy_ = 0;
  Seconds hottest_{};
  bool stated_;
};

}  // namespace lightcone
