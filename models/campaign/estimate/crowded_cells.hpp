#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "campaign/estimate/samples.hpp"
#include "campaign/estimate/shared_lists.hpp"
#include "network/program.hpp"

namespace lightcone {

/// Each pattern's pace in the cells that slow it. A large pattern's cells are dealt into buckets that each know
/// their slowest, so that neither a change nor a question touches all of them.
class CrowdedCells {
 public:
  explicit CrowdedCells(const Program& program);

  /// Sets a pattern's pace in a cell, or with none forgets it. True if that is a change.
  bool store(PatternId pattern, std::uint32_t cell, const BySample* pace);

  BySample slowest(PatternId pattern);
  /// At each sample, the pace that `count` of a pattern's cells reach. Zero if it has fewer.
  BySample reached_by(PatternId pattern, std::size_t count) const;
  void freeze() { cells_.freeze(); }

 private:
  struct Cell {
    std::uint32_t cell;
    BySample pace;
  };

  IdVector<PatternId, std::uint32_t> first_buckets_;
  SharedLists<Cell> cells_;                       // by bucket, sorted
  std::vector<std::optional<BySample>> slowest_;  // by bucket, where it is known
};

}  // namespace lightcone
