#pragma once

#include <array>
#include <memory>
#include <vector>

#include "campaign/estimate/link_index.hpp"
#include "campaign/estimate/overlap.hpp"

namespace lightcone {

/// Estimates the seconds that each pattern takes to move a byte of each transfer.
///
/// At each sampled moment, a link is shared evenly by the transfers that were then running in the healthy step, and
/// the most crowded link sets the pace. A pattern's healthy NIC and scale-up links are a floor under that. Few cells
/// are above it, and only those are kept.
class Pace {
 public:
  Pace(const Program& program, const Router& router, const LinkIndex& index, const Outcome& healthy,
       LinkIndex::Reach& reach);

  /// Takes in the cells that a change has reached, and adds the patterns whose pace they alter.
  void update(const LinkIndex& index, const Health& health, LinkIndex::Reach& reach);

  double seconds_per_byte(PatternId pattern) const;

 private:
  using Samples = std::array<float, Overlap::samples>;
  using Crowd = std::array<double, Overlap::samples>;

  struct Crowded {
    std::uint32_t cell;
    Samples pace;
  };

  struct Share {
    PatternId pattern;
    double share;
  };

  void measure(std::span<const LinkIndex::Entry> entries, const Health& health);
  void measure_pool(std::span<const LinkIndex::Entry> entries, IdRange<LinkId> pool, const Health& health);
  Crowd crowd_around(const Share& user, double excess);
  bool store(PatternId pattern, std::uint32_t cell, const Samples* pace);

  const Program* program_;
  std::shared_ptr<const IdVector<PatternId, float>> floors_;
  Overlap overlap_;
  SharedLists<Crowded> crowded_;  // by pattern, sorted by cell

  std::vector<Share> shares_;                            // of the pool in hand
  std::vector<std::pair<PatternId, Samples>> measured_;  // in the cell in hand, where above the floor
};

}  // namespace lightcone
