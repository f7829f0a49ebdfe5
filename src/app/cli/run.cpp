// Implements `lightcone run`, which runs or resumes a study.

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/summary_output.hpp"
#include "study/layout_files.hpp"
#include "study/study.hpp"

namespace lightcone {
namespace {

void print_shard(const Plan& plan, const StudyFolder& folder, Shard shard, const Invocation& invocation,
                 const EngineCounts& counts) {
  const Backlog backlog(plan, folder, shard);
  std::size_t replicas = 0;
  for (std::uint32_t point = 0; point < plan.points().size(); ++point) replicas += backlog.tally(point).done;
  if (invocation.wants_json()) {
    print_json(invocation,
               {{"name", plan.header().name}, {"shard", shard.index}, {"shards", shard.count}, {"replicas", replicas}},
               counts);
  } else {
    invocation.print(fmt::format("Shard {}/{} is done, with {} replicas. Once all are, run: lightcone merge {}\n",
                                 shard.index, shard.count, with_commas(replicas), folder.path().string()));
  }
}

}  // namespace

void execute(const RunCommand& command, const Invocation& invocation) {
  const Team& world = invocation.team();
  if (world.size() % command.ranks_per_replica != 0) {
    throw InputError(fmt::format("--ranks-per-replica {}: must divide the number of ranks, which is {}",
                                 command.ranks_per_replica, world.size()));
  }
  const Plan plan(command.scenario.load(), world, layouts_for_run(command.output, world));
  invocation.note(plan.notes());
  if (command.shard) check_shardable(plan);
  Shard shard = command.shard.value_or(Shard{});
  shard.only_first_round = command.first_round;
  const auto provenance = [&] {
    Provenance attributes = provenance_of(invocation);
    attributes.emplace_back("shards", std::int64_t{shard.count});
    return attributes;
  };
  StudyFolder folder(command.output, plan);
  const int ranks_per_replica = static_cast<int>(command.ranks_per_replica);
  const EngineCounts counts = run_study(world, plan, folder, {ranks_per_replica, shard, provenance});
  if (!command.shard) {
    merge_and_print(plan, folder, invocation, counts, ranks_per_replica);
  } else if (world.is_root()) {
    print_shard(plan, folder, shard, invocation, counts);
  }
}

}  // namespace lightcone
