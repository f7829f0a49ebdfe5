// Routes a program for one epoch of the flow model. An epoch is a stretch of time in which no scripted fault begins or
// ends.

#pragma once

#include <functional>
#include <span>
#include <vector>

#include "flow/decomposition.hpp"
#include "flow/messages.hpp"
#include "program/load.hpp"

namespace lightcone {

/// Each rank routes the patterns of the channels that its regions own. It then hands each region the spans of those
/// routes that lie on that region's links.
///
/// A region numbers the patterns that it owns from 0, in the order of their ids. That number is a pattern's **place**.
class Epoch {
 public:
  /// Some links of one region that a pattern loads, with the pattern's rate when it has the fabric to itself.
  struct RegionSpan {
    RegionId region;
    PatternId pattern;
    LinkSpan span;
    Rate uncontended;
  };

  /// What the owner of a pattern keeps of its load. `leaves_region` is true if it uses another region's links.
  struct LoadSummary {
    Rate rate;
    Seconds latency;
    bool leaves_region = false;
  };

  /// Is called with the owner, the place and the load of each pattern that this rank routes. Threads may call it at
  /// once for different owners.
  using LoadObserver = std::function<void(RegionId, std::uint32_t, const Load&)>;

  /// All ranks must construct it together. The feedback delay is at most `delay_share` of the shortest phase that
  /// crosses regions.
  Epoch(const Decomposition& decomposition, const Router& router, StepTime end, double delay_share,
        const LoadObserver& observe);

  StepTime end() const { return end_; }
  /// Returns the time that a message takes from one region to another, which is the engine's lookahead.
  Picoseconds feedback_delay() const { return feedback_delay_; }
  /// Returns true if a pattern of this rank has too many flows to hash each one onto its path.
  bool spreads_flows() const { return spreads_flows_; }

  ChannelId channel_of(PatternId pattern) const { return decomposition_.channel_of(pattern); }

  /// Returns the summaries of the patterns that one of this rank's regions owns, by place.
  const std::vector<LoadSummary>& summaries(RegionId region) const { return summaries_[region]; }

  /// For a channel that crosses regions, returns its owner and every region whose links it uses. For any other, returns
  /// none. A channel crosses regions if it has a link or a member outside its owner's.
  std::span<const RegionId> participants(ChannelId channel) const {
    return {participants_.data() + first_participant_[channel], participants_.data() + first_participant_[channel + 1]};
  }
  bool crosses(ChannelId channel) const { return !participants(channel).empty(); }

  /// Returns the spans on the links of one of this rank's regions, sorted by pattern and then by link.
  std::vector<RegionSpan> spans_in(RegionId region) const;
  /// Frees those spans, once nobody needs them.
  void drop_spans(RegionId region) { spans_[region] = {}; }

 private:
  /// Says of `count` consecutive spans whose they are, and where they lie.
  struct SpanRun {
    RegionId region;
    PatternId pattern;
    std::uint32_t count;
    Rate uncontended;
  };

  /// The spans lie end to end, in the order of their runs.
  struct Spans {
    std::vector<SpanRun> runs;
    std::vector<LinkSpan> spans;

    void add(RegionId region, PatternId pattern, Rate uncontended, const LinkSpan& span);
    /// Appends each run to the Spans that `target_of(run)` returns.
    template <class TargetOf>
    void deal_out(TargetOf target_of) const;
  };

  class RegionRouter;
  struct Routed;

  void deliver_spans(PerRegion<Routed>& routed);

  const Decomposition& decomposition_;
  StepTime end_;
  Picoseconds feedback_delay_{};
  bool spreads_flows_ = false;
  PerRegion<std::vector<LoadSummary>> summaries_;
  /// A channel's regions start at this index of `participants_`.
  IdVector<ChannelId, std::uint32_t> first_participant_;
  std::vector<RegionId> participants_;
  PerRegion<Spans> spans_;
};

}  // namespace lightcone
