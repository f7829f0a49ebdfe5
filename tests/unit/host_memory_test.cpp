#include "lightcone/host_memory.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "fabric/packing.hpp"
#include "lightcone/random.hpp"

namespace lightcone {
namespace {

TEST(HostMemory, BuildsEachBlockOnceForAllWhoAsk) {
  std::atomic<int> builds = 0;
  const auto ask_for_all = [&] {
    for (std::uint32_t number = 0; number < 20; ++number) {
      const std::vector<std::uint32_t> values(500 * number, number);
      Unpacker block(share_on_host(stream_key(number, "test of building once"), [&] {
        ++builds;
        return packed(values);
      }));
      EXPECT_EQ(block.next<std::vector<std::uint32_t>>(), values);
    }
  };
  {
    const std::jthread other(ask_for_all);
    ask_for_all();
  }
  EXPECT_EQ(builds, 20);
}

TEST(HostMemory, LetsEachCallerMeetAFailureItself) {
  const std::uint64_t key = stream_key(0, "test of a failure");
  const auto fail = []() -> std::vector<std::byte> { throw std::runtime_error("bad file"); };
  EXPECT_THROW(share_on_host(key, fail), std::runtime_error);
  EXPECT_THROW(share_on_host(key, fail), std::runtime_error);
  EXPECT_EQ(Unpacker(share_on_host(key, [] { return packed(7); })).next<int>(), 7);
}

TEST(Packing, GivesBackWhatWasPacked) {
  using Names = std::map<std::string, std::vector<std::string>>;
  const Names names{{"", {}}, {"core", {"a", "", "bcd"}}};
  const Lists<double> lists(3, {{2, 0.5}, {0, 1.5}, {2, 2.5}});
  Unpacker block(
      private_block(packed('x', names, std::optional<std::string>(), lists, std::optional<std::string>("y"))));
  EXPECT_EQ(block.next<char>(), 'x');
  EXPECT_EQ(block.next<Names>(), names);
  EXPECT_EQ(block.next<std::optional<std::string>>(), std::nullopt);
  const auto view = block.next<ListsView<double>>();
  for (std::size_t list = 0; list < lists.size(); ++list) EXPECT_TRUE(std::ranges::equal(view[list], lists[list]));
  EXPECT_EQ(block.next<std::optional<std::string>>(), "y");
}

}  // namespace
}  // namespace lightcone
