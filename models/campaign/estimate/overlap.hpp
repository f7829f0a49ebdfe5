#pragma once

#include <array>
#include <bitset>
#include <memory>
#include <vector>

#include "campaign/estimate/samples.hpp"
#include "lightcone/lists.hpp"
#include "network/outcome.hpp"

namespace lightcone {

/// Which patterns ran at the same time in the healthy step.
class Overlap {
 public:
  using Moments = std::bitset<samples>;

  struct Busy {
    StepTime start;
    StepTime end;
    double bytes = 0;  // of each transfer
    SampleRange when;
  };

  /// `floors` are the seconds that a byte of each pattern takes at the least.
  Overlap(const Program& program, const Outcome& healthy, const IdVector<PatternId, float>& floors);

  std::span<const Busy> uses_of(PatternId pattern) const { return history_->busy[pattern.index]; }

  /// The samples of `pattern` at which `rival` was busy too.
  Moments busy_during(PatternId pattern, PatternId rival);

 private:
  struct History {
    Lists<Busy> busy;
    IdVector<PatternId, Busy> hulls;  // from the first start to the last end
    IdVector<PatternId, std::array<StepTime, samples>> moments;
  };

  /// A cache, in which each pair has one place. A pattern never overlaps itself, so the default entry is true.
  struct Answer {
    std::uint64_t pattern : 28 = 0;
    std::uint64_t rival : 28 = 0;
    std::uint64_t moments : samples = 0;
  };

  std::shared_ptr<const History> history_;
  std::vector<Answer> answers_;
};

}  // namespace lightcone
