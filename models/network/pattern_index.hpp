#pragma once

#include <bit>
#include <optional>
#include <vector>

#include "lightcone/prefetch.hpp"
#include "network/program.hpp"

namespace lightcone {

/// The place of each of some patterns in a list. It is an open hash table, so a search reads one cache line.
class PatternIndex {
 public:
  explicit PatternIndex(const std::vector<PatternId>& patterns = {})
      : cells_(std::bit_ceil((2 * patterns.size()) + 1)) {
    for (std::uint32_t place = 0; place < patterns.size(); ++place)
      cells_[cell_of(patterns[place])] = {patterns[place], place};
  }

  std::optional<std::uint32_t> find(PatternId pattern) const {
    const std::uint32_t place = cells_[cell_of(pattern)].place;
    return place == vacant ? std::nullopt : std::optional(place);
  }

  void anticipate(PatternId pattern) const { prefetch(&cells_[first_cell_of(pattern)]); }

 private:
  static constexpr std::uint32_t vacant = ~0U;

  struct Cell {
    PatternId pattern;
    std::uint32_t place = vacant;
  };

  std::size_t first_cell_of(PatternId pattern) const {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    return ((pattern.index * golden_ratio) >> 32) & (cells_.size() - 1);
  }

  /// The one that holds it, or else would.
  std::size_t cell_of(PatternId pattern) const {
    std::size_t cell = first_cell_of(pattern);
    while (cells_[cell].pattern != pattern && cells_[cell].place != vacant) cell = (cell + 1) & (cells_.size() - 1);
    return cell;
  }

  std::vector<Cell> cells_;
};

}  // namespace lightcone
