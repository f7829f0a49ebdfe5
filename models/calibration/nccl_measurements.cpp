// Works out which collective a table of nccl-tests ran, and on which GPUs.
#include "calibration/nccl_measurements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "collectives/first_gpus.hpp"

namespace lightcone {
namespace {

/// The log's own ratio of bus to algorithm bandwidth shows whether its collective and ranks are as supposed.
void check_ratio(const NcclRun& run, const Measurements& supposed) {
  const NcclRun::Row& row = *std::ranges::max_element(run.rows, {}, &NcclRun::Row::algbw);
  const double factor = bus_factor(supposed.collective, size32(supposed.group));
  const auto agrees = [&](double algbw) { return std::abs(row.busbw - (factor * algbw)) <= 0.02 + (0.001 * algbw); };
  if (agrees(row.algbw) || (row.may_lack_algbw() && agrees((row.size / row.time).value / 1e9))) return;
  Source{run.file, {}}.refuse(
      run.line, fmt::format("busbw is {:.4g} times algbw, but {} on {} GPUs gives {:.4g}; say what it ran with --op, "
                            "--gpus and --gpus-per-node",
                            row.busbw / row.algbw, name_of(supposed.collective), supposed.group.size(), factor));
}

/// NCCL has a tree only for all-reduce, and sends an all-to-all directly, whatever NCCL_ALGO says.
Algorithm algorithm_of(const NcclRun& run, Collective collective) {
  std::vector<std::string_view> allowed = words_of(run.forced_algorithm, ", ");
  if (collective != Collective::all_reduce) std::erase(allowed, "tree");
  if (allowed.empty() || collective == Collective::all_to_all) return Algorithm::automatic;
  if (allowed.size() == 1 && allowed[0] == "ring") return Algorithm::ring;
  if (allowed.size() == 1 && allowed[0] == "tree") return Algorithm{"tree"};
  Source{run.file, {}}.refuse(run.line,
                              fmt::format("NCCL_ALGO was {}, and only Ring, Tree or NCCL's free choice can be "
                                          "fitted; run the test with one of those",
                                          excerpt(run.forced_algorithm)));
}

}  // namespace

Measurements measurements_of(const NcclRun& run, const StatedRun& stated, const Fabric& fabric) {
  const Source log{run.file, {}};
  std::optional<Collective> collective = run.collective ? run.collective : stated.collective;
  if (!collective) collective = collective_named_in(std::filesystem::path(run.file).filename().string());
  if (!collective) log.refuse(run.line, "neither the log nor its name says which collective it ran; give --op");
  const std::uint32_t most_per_node = fabric.cluster().gpus_per_node;
  const std::uint32_t per_node = run.gpus_per_node.value_or(stated.gpus_per_node.value_or(most_per_node));
  const std::uint32_t gpus =
      run.gpus.value_or(stated.gpus.value_or(fabric.usable_nodes() * std::min(per_node, most_per_node)));
  if (per_node > most_per_node || gpus > fabric.usable_nodes() * per_node) {
    log.refuse(run.line, fmt::format("ran on {} GPUs, {} a node, but a site of the scenario has {} nodes of {}", gpus,
                                     per_node, fabric.usable_nodes(), most_per_node));
  }
  if (gpus < 2) log.refuse(run.line, "ran on one GPU, which says nothing of the network");
  Measurements measurements{*collective, first_gpus(fabric, gpus, per_node)};
  measurements.algorithm = algorithm_of(run, *collective);
  check_ratio(run, measurements);
  for (const NcclRun::Row& row : run.rows) {
    measurements.sizes.push_back(row.size);
    measurements.times.push_back(row.time);
  }
  return measurements;
}

}  // namespace lightcone
