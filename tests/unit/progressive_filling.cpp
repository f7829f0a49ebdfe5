#include "progressive_filling.hpp"

#include <algorithm>
#include <numeric>

namespace lightcone {

std::vector<double> fill_progressively(const std::vector<double>& capacities, const std::vector<Demand>& demands) {
  std::vector<double> rates(demands.size());
  std::vector<double> room = capacities;
  std::vector<std::size_t> rising(demands.size());
  std::iota(rising.begin(), rising.end(), 0);
  while (!rising.empty()) {
    std::vector<double> weights(room.size());
    for (const std::size_t demand : rising) {
      for (const auto& [resource, share] : demands[demand].shares) weights[resource] += share;
    }
    double level = std::numeric_limits<double>::infinity();
    for (const std::size_t demand : rising) {
      double& limit = rates[demand] = demands[demand].cap;
      for (const auto& [resource, share] : demands[demand].shares) {
        limit = std::min(limit, std::max(room[resource], 0.0) / weights[resource]);
      }
      level = std::min(level, limit);
    }
    std::erase_if(rising, [&](std::size_t demand) {
      if (rates[demand] > level * (1 + 1e-12)) return false;
      for (const auto& [resource, share] : demands[demand].shares) room[resource] -= share * rates[demand];
      return true;
    });
  }
  return rates;
}

}  // namespace lightcone
