#pragma once

#include <array>
#include <string_view>

#include "network/program.hpp"
#include "workload/training_spec.hpp"

namespace lightcone {

/// Where the time of a step goes. Waiting for a neighbouring stage, or for the step to end, is the bubble.
enum StepAccount : std::uint8_t { compute_account, tensor_account, bubble_account, data_account, optimizer_account };

inline constexpr std::array<std::string_view, 5> step_account_names{"compute", "tensor_parallel", "pipeline_bubble",
                                                                    "data_parallel", "optimizer"};

/// One training step in every site, with an actor for each tensor-parallel group.
///
/// By default a site's first GPUs are filled by tensor rank, then stage, then replica. That keeps a pipeline within a
/// region, and lets the long data-parallel rings cross. Gradients are reduced within each site, after the last backward
/// pass.
Program training_step(const TrainingSpec& spec, const Fabric& fabric);

}  // namespace lightcone
