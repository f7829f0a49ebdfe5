#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "campaign/estimate/overlap.hpp"
#include "campaign/estimate/shared_lists.hpp"

namespace lightcone {

/// Both guesses at the seconds that a byte of each of a pattern's transfers takes, in some cells.
struct CellPace {
  BySample sampled{};
  BySample replayed{};

  /// Takes the slower of each figure.
  void include(const CellPace& other);
  friend bool operator==(const CellPace&, const CellPace&) = default;
};

/// Each pattern's pace in the cells that slow it. A large pattern's cells are dealt into buckets that each know
/// their slowest, so that neither a change nor a question touches all of them.
class CrowdedCells {
 public:
  explicit CrowdedCells(const Program& program);

  /// Sets a pattern's pace in a cell, or with none forgets it. True if that is a change.
  bool store(PatternId pattern, std::uint32_t cell, const CellPace* pace);

  CellPace slowest(PatternId pattern);
  void freeze() { cells_.freeze(); }

 private:
  struct Cell {
    std::uint32_t cell;
    CellPace pace;
  };

  IdVector<PatternId, std::uint32_t> first_buckets_;
  SharedLists<Cell> cells_;                       // by bucket, sorted
  std::vector<std::optional<CellPace>> slowest_;  // by bucket, where it is known
};

}  // namespace lightcone
