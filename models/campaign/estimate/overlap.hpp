#pragma once

#include <array>
#include <bitset>
#include <memory>
#include <vector>

#include "lightcone/lists.hpp"
#include "network/outcome.hpp"

namespace lightcone {

/// Which channels ran at the same time in the healthy step. Each is sampled at a few moments, evenly spread over the
/// time that it was busy.
class Overlap {
 public:
  static constexpr std::size_t samples = 8;
  using Moments = std::bitset<samples>;

  struct Busy {
    StepTime start;
    StepTime end;
    double bytes = 0;  // of each transfer
  };

  Overlap(const Program& program, const Outcome& healthy);

  std::span<const Busy> uses_of(ChannelId channel) const { return history_->busy[channel.index]; }

  /// The samples of `channel` at which `rival` was busy too.
  Moments busy_during(ChannelId channel, ChannelId rival);

 private:
  struct History {
    Lists<Busy> busy;
    IdVector<ChannelId, Busy> hulls;  // from the first start to the last end
    IdVector<ChannelId, std::array<StepTime, samples>> moments;
  };

  /// A cache, in which each pair has one place. A channel never overlaps itself, so the default entry is true.
  struct Answer {
    std::uint64_t channel : 28 = 0;
    std::uint64_t rival : 28 = 0;
    std::uint64_t moments : samples = 0;
  };

  std::shared_ptr<const History> history_;
  std::vector<Answer> answers_;
};

}  // namespace lightcone
