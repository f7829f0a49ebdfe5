// Tests whether a decision's choice holds over the uncertain inputs, and over the error of the step time.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "study/decision/field.hpp"

namespace lightcone {

/// What becomes of the choice if one input is low, or high.
struct WhatIf {
  std::string input;  // an uncertain key, or "expected_error"
  std::string side;   // "low", "high", or "own" for an error that favours the chosen design's step
  bool holds;
  std::optional<std::uint32_t> choice;  // the design to take in that case, if any would do
  double chance;                        // that of the recommended design in that case
  std::string text;
  /// This names any dropped designs that might be within the limits in that case, and is otherwise empty.
  std::string untested;
};

/// Uses only the replicas that the race has run.
std::vector<WhatIf> test_choice(const Field& field, std::uint32_t chosen, const std::vector<Column>& inputs);

}  // namespace lightcone
