#pragma once

#include <functional>
#include <span>
#include <vector>

#include "network/layout.hpp"
#include "network/load.hpp"
#include "network/messages.hpp"

namespace lightcone {

/// A program routed for one stretch of time in which no scripted fault begins or ends. Each rank routes the patterns
/// that its regions own, and hands each region the pieces that lie on its links.
class Epoch {
 public:
  struct Piece {
    RegionId region;
    PatternId pattern;
    LinkSpan span;
    Rate uncontended;
  };

  /// What an owner knows of its pattern's load.
  struct Summary {
    Rate rate;
    Seconds latency;
    bool leaves_region = false;
  };

  /// Sees each load that this rank routes, perhaps on several threads at once.
  using LoadObserver = std::function<void(PatternId, const Load&)>;

  /// Collective. The feedback delay is at most `delay_share` of the shortest phase that crosses regions.
  Epoch(const Team& team, const Layout& layout, const Router& router, StepTime end, double delay_share,
        const LoadObserver& observe);

  StepTime end() const { return end_; }
  Picoseconds feedback_delay() const { return feedback_delay_; }

  const Summary& summary(PatternId owned) const { return summaries_[owned]; }

  /// The regions that follow a channel that crosses regions: its owner and all that it touches. Otherwise none.
  std::span<const RegionId> audience(ChannelId channel) const {
    return {audiences_.data() + first_audience_[channel], audiences_.data() + first_audience_[channel + 1]};
  }
  bool crosses(ChannelId channel) const { return !audience(channel).empty(); }

  /// Hands over a local region's pieces, sorted by pattern and link.
  std::vector<Piece> take_pieces(RegionId region);

 private:
  StepTime end_;
  Picoseconds feedback_delay_{};
  IdVector<PatternId, Summary> summaries_;
  IdVector<ChannelId, std::uint32_t> first_audience_;
  std::vector<RegionId> audiences_;
  std::vector<std::vector<Piece>> pieces_;  // by region
};

}  // namespace lightcone
