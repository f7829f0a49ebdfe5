// Tests the quick search for the parts that fail against their own random streams.

#include "reliability/first_draws.hpp"

#include <gtest/gtest.h>

#include "lightcone/random.hpp"
#include "reliability/part_list.hpp"

namespace lightcone {
namespace {

TEST(FirstDraws, AreThoseOfEachPartsOwnStream) {
  std::vector<std::uint64_t> parts;
  parts.reserve(10'007);
  for (std::uint64_t part = 0; part < 10'007; ++part) parts.push_back(mix(1, part));
  for (const auto& [least, most] : {std::pair(0.99, 1.0), {0.0, 0.02}, {0.0, 1.0}}) {
    std::vector<std::uint32_t> expected;
    for (std::uint32_t place = 0; place < parts.size(); ++place) {
      const double draw = RandomStream(mix(2, 3), 5, parts[place]).uniform();
      if (draw >= least && draw <= most) expected.push_back(place);
    }
    EXPECT_EQ(first_draws_within(least, most, mix(2, 3), 5, parts), expected);
  }
}

TEST(PartList, GivesBackWhatWasAdded) {
  RandomStream random(1, 0, 0);
  PartList list;
  PartList::Expanded added;
  for (std::uint32_t index = 0, run = 0; run < 100; ++run) {
    const std::uint64_t stride = (random() % 9) - 4;
    for (std::uint64_t key = random(), left = 1 + (random() % 5); left > 0; --left, key += stride) {
      index += 1 + (run % 3);
      list.add(added.keys.emplace_back(key), added.indices.emplace_back(index));
    }
  }
  EXPECT_EQ(list.expand().keys, added.keys);
  EXPECT_EQ(list.expand().indices, added.indices);
}

}  // namespace
}  // namespace lightcone
