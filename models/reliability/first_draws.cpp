// This file runs Philox on a batch of counters side by side, in loops that the compiler turns into vector instructions.

#include "reliability/first_draws.hpp"

#include <algorithm>
#include <array>

namespace lightcone {
namespace {

constexpr std::size_t batch_size = 32;
using Words = std::array<std::uint32_t, batch_size>;

/// Returns the highest 32 bits of each stream's first number. The rounds are those of `philox`.
Words highest_words(std::uint64_t key, std::uint32_t replica, std::span<const std::uint64_t> parts) {
  Words word0{};
  Words word1{};
  Words word2{};
  Words word3{};
  word1.fill(replica);
  for (std::size_t place = 0; place < parts.size(); ++place) {
    word2[place] = static_cast<std::uint32_t>(parts[place]);
    word3[place] = static_cast<std::uint32_t>(parts[place] >> 32);
  }
  auto key0 = static_cast<std::uint32_t>(key);
  auto key1 = static_cast<std::uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    for (std::size_t place = 0; place < batch_size; ++place) {
      const std::uint64_t product0 = std::uint64_t{0xD2511F53} * word0[place];
      const std::uint64_t product1 = std::uint64_t{0xCD9E8D57} * word2[place];
      word0[place] = static_cast<std::uint32_t>(product1 >> 32) ^ word1[place] ^ key0;
      word1[place] = static_cast<std::uint32_t>(product1);
      word2[place] = static_cast<std::uint32_t>(product0 >> 32) ^ word3[place] ^ key1;
      word3[place] = static_cast<std::uint32_t>(product0);
    }
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return word0;
}

std::uint32_t word_of(double scaled) { return static_cast<std::uint32_t>(std::clamp(scaled, 0.0, 0x1p32 - 1)); }

}  // namespace

std::vector<std::uint32_t> first_draws_within(double least, double most, std::uint64_t key, std::uint32_t replica,
                                              std::span<const std::uint64_t> parts) {
  const std::uint32_t lowest = word_of((least * 0x1p32) - 1);
  const std::uint32_t width = word_of(most * 0x1p32) - lowest;
  std::vector<std::uint32_t> places;
  for (std::size_t first = 0; first < parts.size(); first += batch_size) {
    const std::size_t count = std::min(batch_size, parts.size() - first);
    const Words words = highest_words(key, replica, parts.subspan(first, count));
    for (std::size_t place = 0; place < count; ++place) {
      if (words[place] - lowest <= width) places.push_back(static_cast<std::uint32_t>(first + place));
    }
  }
  return places;
}

}  // namespace lightcone
