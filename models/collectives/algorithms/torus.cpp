// A collective on a torus. The buffer is cut into parts, and each part goes through the axes in an order of its own, so
// that all axes are busy all the time. A rank thus receives along each of its lines in proportion to that line's
// capacity. A closed line is a ring that runs both ways round, and an open line passes data towards both of its ends.

#include <algorithm>

#include "collectives/algorithms/stages.hpp"
#include "collectives/torus_lines.hpp"

namespace lightcone {
namespace {

/// Each rank receives `share` of the buffer, but for the root of a broadcast.
void wire_line(Wiring& wiring, const TorusLines& torus, const TorusLine& line, double share, bool rooted) {
  const std::uint32_t count = size32(line.ranks);
  for (std::uint32_t place = 0; place < count; ++place) {
    const std::uint32_t rank = line.ranks[place];
    if (rooted && rank == 0) continue;
    const double along = share * line.capacity() / torus.capacities[rank];
    const double from_below = line.closed ? 0.5 : place / (count - 1.0);
    const auto receive = [&](std::uint32_t from, double part) {
      if (part > 0) wiring.send(wiring.group()[line.ranks[from % count]], wiring.group()[rank], along * part);
    };
    receive(place + count - 1, from_below);
    receive(place + 1, 1 - from_below);
  }
}

void wire(Wiring& wiring, bool rooted) {
  const double share = rooted ? 1 : 1 - (1.0 / size32(wiring.group()));
  const TorusLines torus = torus_lines_of(wiring.fabric(), wiring.group());
  for (const TorusLine& line : torus.lines) wire_line(wiring, torus, line, share, rooted);
  // A communicator's groups all run one plan, and some may be more scattered than the one that it was made for.
  if (torus.lines.empty()) wire_rings(wiring, rooted);
}

}  // namespace

CollectivePlan torus_plan(const Call& call) {
  using enum Collective;
  const GroupShape::Torus& torus = call.shape.torus.value();
  const bool rooted = has_root(call.collective);
  const double share = rooted ? 1 : 1 - (1.0 / call.shape.ranks);
  Stage spreading{.number = rooted ? 1U : 0U,
                  .wire = [rooted](Wiring& wiring) { wire(wiring, rooted); },
                  .hops = {0, 1.0 * torus.hops},
                  .load = {0, share / torus.least_capacity},
                  .path_estimate = {1, torus.mean_stride, 1.0 * torus.longest_stride},
                  .lockstep = true};
  Stage summing = spreading;
  // Transfers that are their own reverse serve both stages, and are then routed only once.
  summing.reversed = rooted || !torus.symmetric;
  CollectivePlan plan{.automatic = true};
  if (call.collective != all_gather && call.collective != broadcast) plan.stages.push_back(std::move(summing));
  if (call.collective != reduce_scatter && call.collective != reduce) plan.stages.push_back(std::move(spreading));
  return plan;
}

}  // namespace lightcone
