// Measures what the patterns of one region move over time, and how busy that region's own links are.

#pragma once

#include <vector>

#include "flow/epoch.hpp"
#include "lightcone/prefetch.hpp"
#include "program/link_use.hpp"
#include "program/time_bins.hpp"

namespace lightcone {

/// Keeps the busiest few of the links that are added. Ties go to the lower tier, and then to the lower link number.
class Ranking {
 public:
  explicit Ranking(std::size_t capacity) : capacity_(capacity) {}

  /// Returns false if the link is not among the busiest.
  bool add(const BusyLink& link);
  const std::vector<BusyLink>& links() const { return links_; }

 private:
  std::size_t capacity_;
  std::vector<BusyLink> links_;
};

/// The owner of a pattern records the bytes that it moves. At the end of each epoch, every region charges those bytes
/// to its own links on the epoch's routes.
class RegionMeter {
 public:
  /// What is measured over time: a series for each tier, and then one for each watched link.
  struct Series {
    std::vector<TierUse> tiers;
    std::vector<LinkId> watched;

    std::size_t size() const { return tiers.size() + watched.size(); }
  };

  /// A transfer of weight 1 in the pattern has moved these bytes in an epoch.
  struct Moved {
    PatternId pattern;
    std::uint32_t account;
    Bytes bytes;
  };

  RegionMeter(const Decomposition& decomposition, RegionId region, const Fabric& fabric, const Series& series);

  /// Notes the whole load, in this epoch, of the pattern at a place. Each epoch does so for all places, in order.
  void set_load(std::uint32_t place, const Load& load, const Health& health);

  /// Records that a transfer of weight 1 in the pattern at a place moved `bytes`, at an even rate.
  void record(std::uint32_t place, StepTime from, StepTime to, Bytes bytes) {
    if (bytes.value == 0) return;
    if (patterns_[place].is_background) {
      background_.push_back({place, from, to, bytes});
    } else {
      add({place, from, to, bytes});
    }
  }

  /// Prefetches the memory that `record` reads.
  void anticipate(std::uint32_t place) const { prefetch(patterns_.data() + place); }

  /// Ends the epoch, and returns what moved on other regions' links. What the background moves after the `end` is not
  /// counted.
  std::vector<Moved> end_epoch(const Epoch& epoch, StepTime end);
  /// Then charges this region's links. `crossing` has what `end_epoch` returned for all regions, sorted by pattern.
  void charge(const Epoch& epoch, const std::vector<Moved>& crossing, const Health& health);

  /// The bins hold seconds of full use.
  TimeBins& bins() { return bins_; }

  /// Returns this region's busiest links in a run of some duration: for each tier, and then for each account.
  std::vector<Ranking> busiest(Seconds duration) const;

 private:
  struct alignas(32) OwnPattern {
    /// A transfer of weight 1 has moved this much in this epoch.
    Bytes moved;
    /// A byte costs a series so many seconds of full use. The first series is kept here to save a cache miss, and the
    /// `further` ones are in `weights_`.
    double factor = 0;
    std::uint32_t series = 0;
    std::uint32_t first_further = 0;
    std::uint32_t further = 0;
    std::uint8_t account = 0;
    bool is_background = false;
  };

  struct Record {
    std::uint32_t place;
    StepTime from;
    StepTime to;
    Bytes bytes;
  };

  /// Each of these links was in full use for this long.
  struct BusySpan {
    IdRange<LinkId> links;
    double seconds;
  };

  void add(const Record& record) {
    OwnPattern& pattern = patterns_[record.place];
    pattern.moved += record.bytes;
    const TimeBins::Weight first{pattern.series, pattern.factor};
    bins_.add(record.from, record.to, record.bytes.value, {&first, 1});
    if (pattern.further > 0)
      bins_.add(record.from, record.to, record.bytes.value, {&weights_[pattern.first_further], pattern.further});
  }

  void add_busy(std::vector<BusySpan>& busy, IdRange<LinkId> links, double bytes, const Health& health) const;

  const Decomposition& decomposition_;
  RegionId region_;
  const Fabric& fabric_;
  const Series& series_;
  /// These are listed by place.
  std::vector<OwnPattern> patterns_;
  std::vector<TimeBins::Weight> weights_;
  /// `set_load` sums the factor of each series here.
  std::vector<double> factors_;
  TimeBins bins_;
  /// The records of the background wait here until it is known when the run ends.
  std::vector<Record> background_;
  /// This is what the region's own patterns moved in the epoch that has just ended, sorted by pattern.
  std::vector<Moved> moved_;
  /// Each account has a list here, whose spans may overlap.
  std::vector<std::vector<BusySpan>> busy_;
};

}  // namespace lightcone
