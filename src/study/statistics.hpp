#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

/// Samples come in the order of replicas, and those that are NaN are left out. Sample i had routing i mod `routings`.
/// Samples of one routing are not independent, so with several the routings are the units that intervals count.
namespace lightcone {

/// With its 95% interval, of which an end that the samples cannot give is NaN.
struct Estimate {
  double value;
  double low;
  double high;
};

struct Quantile {
  std::string_view name;
  double share;
};

inline constexpr std::array<Quantile, 3> bounded_quantiles{{{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}}};

struct Statistics {
  Estimate mean;
  double p05;  // quantiles interpolate between the sorted samples
  double p95;
  std::array<Estimate, bounded_quantiles.size()> quantiles;
};

/// By Student's t.
Estimate mean_of(const std::vector<double>& samples, std::uint32_t routings = 1);

/// A quantile's interval runs between two of the samples, and holds for any distribution.
Statistics summarise(const std::vector<double>& samples, std::uint32_t routings = 1);

/// The fewest independent samples that give a quantile's interval both ends.
std::size_t samples_to_bound(double share);

}  // namespace lightcone
