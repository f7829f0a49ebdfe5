// The first rank is the server. The others push their buffers to it, and then pull the sum.

#include "collectives/algorithms/stages.hpp"

namespace lightcone {
namespace {

void wire_star(Wiring& wiring) {
  for (const GpuId gpu : std::span(wiring.group()).subspan(1)) wiring.send(wiring.group()[0], gpu, 1);
}

Plan plan(const Call& call) {
  Plan plan;
  if (call.collective != Collective::broadcast) plan.stages.push_back(star_stage(call, true));
  if (call.collective != Collective::reduce) plan.stages.push_back(star_stage(call, false));
  return plan;
}

}  // namespace

Stage star_stage(const Call& call, bool reversed) {
  const GroupShape& shape = call.shape;
  Stage stage{.wire = wire_star,
              .hops = shape.crosses() ? BySide{0, 1} : BySide{1, 0},
              .load = {shape.widest - 1.0, 1.0 * (shape.ranks - shape.widest)},
              .passage = shape.farthest(),
              .reversed = reversed};
  stage.passage.congestion = 1;
  return stage;
}

const Method parameter_server_method{
    {"parameter-server"}, plan, is_all_reduce_or_rooted, "a server takes and gives whole buffers"};

}  // namespace lightcone
