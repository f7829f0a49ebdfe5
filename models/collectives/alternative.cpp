#include "collectives/alternative.hpp"

#include "collectives/algorithms.hpp"
#include "collectives/choice.hpp"

namespace lightcone {

std::optional<Alternative> faster_algorithm(const Fabric& fabric, std::span<const Group> groups,
                                            std::span<const CollectiveUse> uses, Algorithm present) {
  constexpr double much_faster = 2.0 / 3;
  // The earlier algorithms are more widely used, and have fewer transfers, so a later one must save this share of the
  // present time more.
  constexpr double clear_gain = 0.05;
  if (groups.empty() || groups.front().size() < 2) return std::nullopt;
  const GroupShape shape(fabric, groups);
  const auto time_of = [&](Algorithm algorithm) {
    Seconds time{};
    bool possible = true;
    for (const auto& [collective, size, times] : uses) {
      const CostedPlan costed = chosen_plan({shape, collective}, algorithm, size);
      time += times * costed.cost;
      possible &= costed.plan.has_hardware;
    }
    return std::pair(time, possible);
  };
  const Seconds present_time = time_of(present).first;
  std::optional<Alternative> best;
  for (const std::string_view name : algorithm_names()) {
    const auto [time, possible] = time_of({name});
    if (possible && time < (best ? best->time - (clear_gain * present_time) : much_faster * present_time))
      best = Alternative{{name}, time, present_time};
  }
  return best;
}

}  // namespace lightcone
