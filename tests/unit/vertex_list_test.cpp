#include "step/estimate/vertex_list.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include "support.hpp"

namespace lightcone {
namespace {

auto fields_of(const StepVertex& one) {
  return std::tuple(one.kind, one.sample_range.first, one.sample_range.count, one.after, one.other, one.actor,
                    one.operation, one.compute, one.fixed, one.duration);
}

/// Lists that draw from the same `structure` have alike vertices, with other times, actors and operations.
StepVertex random_vertex(std::uint32_t list, Dice& structure, Dice& dice) {
  const auto time = [&] { return dice.chance(0.5) ? 0 : static_cast<float>(dice.uniform(0, 1)); };
  const auto first = static_cast<std::uint8_t>(dice.below(samples));
  StepVertex vertex{.kind = static_cast<StepVertex::Kind>(structure.below(3)),
                    .sample_range = {first, static_cast<std::uint8_t>(1 + dice.below(samples - first))},
                    .after = structure.below(50) + (dice.chance(0.02) ? 1 : 0),
                    .other = structure.below(50),
                    .actor = {(10 * list) + structure.below(10)},
                    .compute = time(),
                    .fixed = time()};
  if (vertex.kind != StepVertex::Kind::local) vertex.other += list;
  if (structure.chance(0.5)) {
    vertex.operation = 1 + (20 * list) + structure.below(20);
    vertex.duration = time();
  }
  return vertex;
}

TEST(VertexList, GivesBackItsVerticesWhereverListsShareOrLeaveAShape) {
  Dice dice(1);
  VertexList start;
  start.push_back({});
  std::vector<VertexList> lists(40, start);
  std::vector<std::vector<StepVertex>> plain(lists.size(), {StepVertex{}});
  std::vector<Dice> structures(lists.size(), Dice(2));
  for (int turn = 0; turn < 4000; ++turn) {
    const std::uint32_t list = dice.below(lists.size());
    lists[list].push_back(plain[list].emplace_back(random_vertex(list, structures[list], dice)));
  }
  for (std::size_t list = 0; list < lists.size(); ++list) {
    // The start of the step has no actor of its own.
    plain[list][0].actor = plain[list].at(1).actor;
    EXPECT_TRUE(std::ranges::equal(lists[list], plain[list], {}, fields_of, fields_of)) << list;
  }
}

}  // namespace
}  // namespace lightcone
