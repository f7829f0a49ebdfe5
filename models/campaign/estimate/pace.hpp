#pragma once

#include <array>
#include <memory>
#include <vector>

#include "campaign/estimate/crowded_cells.hpp"
#include "campaign/estimate/link_index.hpp"
#include "campaign/estimate/link_rates.hpp"
#include "campaign/estimate/link_replay.hpp"

namespace lightcone {

/// Estimates the seconds that each pattern takes to move a byte of each transfer, at each sample, as the slower of two
/// guesses.
///
/// - `sampled`: at each sampled moment, a link is shared evenly by the transfers that were then running in the healthy
///   step, and the most crowded link sets the pace. That keeps the healthy overlaps.
/// - `replayed`: each crowded link is replayed by itself, and the slowest sets the pace. That keeps to one link.
///
/// A pattern's healthy NIC and scale-up links are a floor under both, and so is any pace that so many of its cells have
/// in the healthy fabric that some always will. Few cells are above that, and only those are kept.
/// A pattern that keeps a link busy for a tiny share of the step is taken to have no rivals there.
class Pace {
 public:
  Pace(const Program& program, const Router& router, const LinkIndex& index, const Outcome& healthy,
       LinkIndex::Reach& reach);

  /// Takes in the cells that a change has reached, and adds the patterns whose pace they alter.
  void update(const LinkIndex& index, const Health& health, LinkIndex::Reach& reach);

  BySample seconds_per_byte(PatternId pattern);

 private:
  using Crowd = std::array<double, samples>;

  struct Usual {
    float least;      // of the paces
    float mean_rate;  // of each transfer, over the healthy step
    BySample paces;
  };
  struct Share {
    PatternId pattern;
    double share;
  };

  void raise_floors(IdVector<PatternId, Usual>& usual, const LinkIndex& index, const Health& health,
                    LinkIndex::Reach& reach);
  void measure_pool(std::span<const LinkIndex::Entry> entries, IdRange<LinkId> pool, const Health& health);
  Crowd crowd_around(const Share& user, double excess);
  void replay_pool(double capacity);
  BySample& measured(PatternId pattern);

  const Program* program_;
  std::shared_ptr<const IdVector<PatternId, float>> floors_;
  std::shared_ptr<const IdVector<PatternId, Usual>> usual_;
  LinkRates rates_;
  Overlap overlap_;
  std::vector<bool> has_crowd_;  // by cell
  CrowdedCells crowded_;

  std::vector<std::uint32_t> cells_;  // that a change has reached
  std::vector<Share> shares_;         // of the pool in hand
  std::vector<LinkUser> users_;
  std::vector<std::pair<PatternId, BySample>> measured_;  // in the cell in hand, where above the floor
};

}  // namespace lightcone
