#include "workload/pipeline_schedule.hpp"

#include <algorithm>

#include "lightcone/id.hpp"

namespace lightcone {

std::uint32_t Pipeline::layers_of(std::uint32_t virtual_stage, std::uint32_t layers) const {
  const std::uint32_t extra = layers % virtual_stages();
  const std::uint32_t first_larger = extra + 1 == virtual_stages() ? 0 : 1;
  const bool larger = virtual_stage >= first_larger && virtual_stage < first_larger + extra;
  return (layers / virtual_stages()) + (larger ? 1 : 0);
}

std::vector<Pass> Pipeline::passes_of(std::uint32_t stage) const {
  // Micro-batches go in groups of one for each stage. A short last group keeps the order of a full one, and leaving
  // passes out of an order that cannot deadlock gives another.
  const std::uint32_t total = ceil_div(micro_batches, stages) * virtual_stages();
  const std::uint32_t later_stages = stages - stage - 1;
  const std::uint32_t warm_up =
      std::min(total, chunks == 1 ? later_stages : (2 * later_stages) + ((chunks - 1) * stages));
  std::vector<Pass> passes;
  const auto add = [&](bool forward, std::uint32_t number) {
    const std::uint32_t micro_batch = (number / virtual_stages() * stages) + (number % stages);
    const std::uint32_t turn = number % virtual_stages() / stages;
    if (micro_batch < micro_batches) passes.push_back({forward, forward ? turn : chunks - 1 - turn, micro_batch});
  };
  for (std::uint32_t number = 0; number < total + warm_up; ++number) {
    if (number < total) add(true, number);
    if (number >= warm_up) add(false, number - warm_up);
  }
  return passes;
}

}  // namespace lightcone
