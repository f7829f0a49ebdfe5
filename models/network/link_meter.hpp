#pragma once

#include <boost/container/small_vector.hpp>
#include <vector>

#include "network/epoch.hpp"
#include "network/link_use.hpp"
#include "network/time_bins.hpp"

namespace lightcone {

/// Tallies what one rank's regions put on the links. Owners report the bytes that their patterns move, and at the end
/// of each epoch those are laid on its routes. Sums that span regions are of integers, so their order does not matter.
///
/// Threads may call `weigh`, `keep` and `record` at once, for different regions.
class LinkMeter {
 public:
  LinkMeter(const Layout& layout, const Fabric& fabric, std::vector<LinkId> watched);

  /// These two take an epoch's routes: of an owned pattern, and on a region's links.
  void weigh(PatternId pattern, const Load& load, const Health& health);
  void keep(RegionId region, const std::vector<Epoch::Piece>& pieces);

  /// Each transfer of the pattern moved `bytes`, at an even rate.
  void record(RegionId owner, PatternId pattern, StepTime from, StepTime to, Bytes bytes) {
    if (bytes.value == 0) return;
    Tally& tally = tallies_[pattern];
    tally.moved += bytes;
    regions_[owner].bins.add(from, to, bytes.value, {tally.weights.data(), tally.weights.size()});
  }

  void anticipate(PatternId pattern) const { prefetch(&tallies_[pattern]); }

  /// These two are collective.
  void end_epoch(const Team& team, const Health& health);
  LinkUse finish(const Team& team, StepTime end);

 private:
  struct Piece {
    PatternId pattern;
    IdRange<LinkId> links;
    float share;
  };

  struct Tally {
    Bytes moved;                                                  // in this epoch
    boost::container::small_vector<TimeBins::Weight, 1> weights;  // seconds a byte
  };

  struct alignas(64) Region {
    TimeBins bins;  // of seconds at full use: a series for each tier, and then for each watched link
    std::vector<Piece> pieces;
  };

  void lay(std::uint8_t account, const IdVector<PatternId, Bytes>& moved, const Health& health);
  void add_series(const Team& team, StepTime end, LinkUse& use);
  void add_busiest(const Team& team, Seconds duration, LinkUse& use) const;

  const Fabric& fabric_;
  std::vector<TierUse> tiers_;
  std::vector<LinkId> watched_;
  IdVector<PatternId, std::uint8_t> accounts_;
  IdVector<PatternId, Tally> tallies_;
  std::vector<Region> regions_;
  std::vector<IdVector<LinkId, float>> busy_;  // seconds, by account; empty for one with no traffic
};

}  // namespace lightcone
