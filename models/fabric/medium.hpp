#pragma once

#include <optional>

#include "lightcone/settings.hpp"

namespace lightcone {

/// What a cable and its two ends are made of. Figures are per end.
struct Medium {
  bool has_transceivers;
  std::optional<Rate> rate;  // the fastest that it runs; none if it comes in every rate
  Metres reach;
  Watts power;
  double price;
  Seconds latency;
  FailureRate failure_rate;
};

Medium read_medium(const Settings& settings);

/// The medium that `name` names among the scenario's own `media`, or else in the catalogue.
Medium find_medium(const Value& name, const Settings& media);

}  // namespace lightcone
