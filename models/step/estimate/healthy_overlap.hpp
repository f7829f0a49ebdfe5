// Records when each pattern ran in the healthy step, and tells which patterns ran at the same time.

#pragma once

#include <array>
#include <bitset>
#include <memory>
#include <vector>

#include "lightcone/lists.hpp"
#include "program/lazy.hpp"
#include "program/outcome.hpp"
#include "step/estimate/samples.hpp"

namespace lightcone {

/// The timeline of the healthy step's patterns. Copies share the timeline, and each has its own cache of answers.
class HealthyOverlap {
 public:
  using SampleSet = std::bitset<samples>;

  /// A stretch of time in which one pattern ran without a break.
  struct BusyInterval {
    StepTime start;
    StepTime end;
    /// A transfer of weight 1 moved this many bytes in it.
    double bytes = 0;
    SampleRange sample_range;
  };

  /// `floors` holds the least seconds that one byte of each pattern takes.
  HealthyOverlap(const Program& program, const Outcome& healthy, const IdVector<PatternId, float>& floors);

  std::span<const BusyInterval> intervals_of(PatternId pattern) const { return timeline_of(pattern).busy; }
  /// Returns the bytes that a transfer of weight 1 moved in all of the pattern's intervals.
  double bytes_of(PatternId pattern) const { return history_->bytes[pattern]; }

  /// Returns the samples of `pattern` at which `other` was running too.
  SampleSet busy_during(PatternId pattern, PatternId other);

 private:
  struct Timeline {
    std::vector<BusyInterval> busy;
    /// These are the times of the pattern's samples.
    std::array<StepTime, samples> moments;
  };

  /// Most patterns are light, and nobody ever asks when they ran. So each is kept packed until somebody does.
  struct History {
    Lists<std::uint8_t> packed;
    IdVector<PatternId, double> bytes;
    IdVector<PatternId, Lazy<Timeline>> timelines;
  };

  /// This is one entry of the direct-mapped cache of `busy_during`. A new entry says, correctly, that pattern 0 never
  /// overlaps itself, so no entry needs to be marked as empty.
  struct CachedOverlap {
    std::uint64_t pattern : 28 = 0;
    std::uint64_t other : 28 = 0;
    std::uint64_t moments : samples = 0;
  };

  const Timeline& timeline_of(PatternId pattern) const;

  std::shared_ptr<const History> history_;
  std::vector<CachedOverlap> cache_;
};

}  // namespace lightcone
