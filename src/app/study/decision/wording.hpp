// Puts the figures and designs of a decision into words.

#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <span>
#include <string>

#include "lightcone/units.hpp"
#include "study/decision/field.hpp"

namespace lightcone {

/// A scenario names no currency, so an amount has no sign.
inline std::string amount_text(double amount) {
  if (amount >= 1e9) return fmt::format("{:.3f} billion", amount / 1e9);
  if (amount >= 1e6) return fmt::format("{:.3f} million", amount / 1e6);
  return amount >= 1000 ? with_commas(std::llround(amount)) : fmt::format("{:.3g}", amount);
}

/// Shows days with two decimals, since designs often finish within a percent of each other.
inline std::string finish_text(double seconds) {
  if (std::isinf(seconds)) return "past the time limit";
  return seconds < 86400 ? to_text(Seconds{seconds}) : fmt::format("{:.2f} d", seconds / 86400);
}

inline std::string percent_text(double share) { return fmt::format("{:.3g}%", 100 * share); }

/// Returns "a", "a and b" or "a, b and c". There must be an item.
inline std::string list_text(std::span<const std::string> items) {
  if (items.size() == 1) return items.front();
  return fmt::format("{} and {}", fmt::join(items.first(items.size() - 1), ", "), items.back());
}

inline std::string design_text(const Field& field, std::uint32_t point) {
  const std::string& label = field.entrants()[point].label;
  return label.empty() ? "the design as written" : fmt::format("point {} ({})", point, label);
}

}  // namespace lightcone
