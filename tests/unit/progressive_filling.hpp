#pragma once

#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace lightcone {

struct Demand {
  std::vector<std::pair<std::uint32_t, double>> shares;  // a resource, and how much of the rate it carries
  double cap = std::numeric_limits<double>::infinity();
};

/// Max-min fair rates by the textbook method, from nothing each time: all rates rise together, and each stops at its
/// cap or when one of its resources is full. It shares no code with the product's solver.
std::vector<double> fill_progressively(const std::vector<double>& capacities, const std::vector<Demand>& demands);

}  // namespace lightcone
