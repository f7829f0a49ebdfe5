#include <fmt/core.h>

#include <cmath>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "collectives/lone_collective.hpp"
#include "lightcone/error.hpp"
#include "network/flow_model.hpp"
#include "study/design.hpp"

namespace lightcone {
namespace {

Group choose_gpus(const CollectiveCommand& command, const Fabric& fabric) {
  const Cluster& cluster = fabric.cluster();
  const std::uint32_t per_node = command.gpus_per_node.value_or(cluster.gpus_per_node);
  if (per_node > cluster.gpus_per_node) {
    throw InputError(fmt::format("--gpus-per-node {}: a node has only {}", per_node, cluster.gpus_per_node));
  }
  const std::uint32_t in_site = fabric.usable_nodes() * per_node;
  const std::uint32_t count = command.gpus.value_or(cluster.sites * in_site);
  if (count > cluster.sites * in_site) {
    throw InputError(fmt::format("--gpus {}: the cluster has only {} to use", count, cluster.sites * in_site));
  }
  if (count > in_site) {
    throw InputError(
        fmt::format("a collective across sites is not built yet; use --gpus {} for the first site", in_site));
  }
  const bool own_nics = per_node <= fabric.spec().nics_per_node;
  Group group;
  for (std::uint32_t rank = 0; rank < count; ++rank) {
    const NodeId node{rank / per_node};
    group.push_back(own_nics ? fabric.gpu_of(fabric.nics_of(node)[rank % per_node])
                             : cluster.gpus_of(node)[rank % per_node]);
  }
  return group;
}

Algorithm choose_algorithm(const CollectiveCommand& command, std::size_t gpus) {
  const bool all_to_all = command.collective == Collective::all_to_all;
  if (command.algorithm == "ring" && all_to_all) throw InputError("--algorithm ring: an all-to-all is direct");
  if (command.algorithm != "direct" && !all_to_all) return Algorithm::ring;
  if (gpus > most_direct_ranks) {
    throw InputError(fmt::format("a direct collective on {} GPUs is not built yet; use --gpus {} or fewer",
                                 with_commas(gpus), most_direct_ranks));
  }
  return Algorithm::direct;
}

std::vector<Bytes> read_sizes(const std::vector<std::string>& texts) {
  std::vector<Bytes> sizes;
  for (const std::string& text : texts) {
    try {
      // As in nccl-tests, 1G is 1 GiB.
      const bool bare_prefix = text.ends_with('K') || text.ends_with('M') || text.ends_with('G');
      sizes.push_back({std::round(parse_quantity(bare_prefix ? text + "iB" : text, Dimension::size))});
    } catch (const InputError& error) {
      throw InputError(fmt::format("--bytes {}: {}", text, error.what()));
    }
  }
  return sizes;
}

}  // namespace

void execute(const CollectiveCommand& command, const Invocation& invocation) {
  const std::vector<Bytes> sizes = read_sizes(command.sizes);
  const Design design(command.scenario.load(), Design::Slice::whole_site);
  const Group group = choose_gpus(command, design.fabric);
  const Algorithm algorithm = choose_algorithm(command, group.size());
  const char* const name = algorithm == Algorithm::ring ? "ring" : "direct";
  Json rows = Json::array();
  std::string table =
      fmt::format("# {} on {} GPUs\n#{:>15} {:>10} {:>14} {:>13} {:>13}\n", command.op, with_commas(group.size()),
                  "size (B)", "algorithm", "time (us)", "algbw (GB/s)", "busbw (GB/s)");
  EngineCounts counts;
  for (const Bytes size : sizes) {
    const Program program =
        lone_collective(design.fabric, group, command.collective, size, !command.unfolded, algorithm);
    const Outcome outcome =
        simulate_flows(invocation.team(), program, design.fabric, Placement(design.fabric), design.faults);
    counts += outcome.counts;
    const double seconds = outcome.duration.count();
    const double algbw = seconds > 0 ? size.value / seconds / 1e9 : 0;
    const double busbw = algbw * bus_factor(command.collective, size32(group));
    const auto bytes = static_cast<std::uint64_t>(size.value);
    rows.push_back(
        {{"bytes", bytes}, {"time_s", seconds}, {"algbw_GBps", algbw}, {"busbw_GBps", busbw}, {"algorithm", name}});
    table += fmt::format("{:16} {:>10} {:14.2f} {:13.2f} {:13.2f}\n", bytes, name, seconds * 1e6, algbw, busbw);
  }
  if (invocation.wants_json()) {
    print_json(invocation, {{"op", command.op}, {"gpus", group.size()}, {"rows", rows}}, counts);
  } else {
    invocation.print(table);
  }
}

}  // namespace lightcone
