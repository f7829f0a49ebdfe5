#include "network/link_pools.hpp"

#include <algorithm>
#include <bit>

namespace lightcone {

void LinkPools::sort_cuts() {
  constexpr std::size_t most_words_a_cut = 4;
  if (cuts_.empty()) return;
  const auto [first, last] = std::ranges::minmax(cuts_);
  const std::uint32_t words = ((last - first) / 64) + 1;
  if (words > most_words_a_cut * cuts_.size()) {
    std::ranges::sort(cuts_);
    cuts_.erase(std::unique(cuts_.begin(), cuts_.end()), cuts_.end());
    return;
  }
  words_.resize(words);
  for (const LinkId cut : cuts_) words_[(cut - first) / 64].bits |= std::uint64_t{1} << ((cut - first) % 64);
  cuts_.clear();
  for (std::uint32_t word = 0; word < words; ++word) {
    words_[word].cuts_before = size32(cuts_);
    for (std::uint64_t bits = words_[word].bits; bits != 0; bits &= bits - 1)
      cuts_.push_back(first + ((64 * word) + std::countr_zero(bits)));
  }
}

std::size_t LinkPools::first_from(LinkId cut) const {
  if (!words_.empty()) {
    const std::uint32_t offset = cut - cuts_.front();
    const Word& word = words_[offset / 64];
    return word.cuts_before + std::popcount(word.bits & ((std::uint64_t{1} << (offset % 64)) - 1));
  }
  // A binary search with no branch, which the processor would guess wrong half the time.
  std::size_t pool = 0;
  for (std::size_t left = cuts_.size(); left > 1; left -= left / 2)
    pool += cuts_[pool + (left / 2)].index <= cut.index ? left / 2 : 0;
  return pool;
}

}  // namespace lightcone
