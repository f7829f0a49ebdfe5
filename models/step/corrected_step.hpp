// Corrects a quick step timer by a finer one, which is too costly to ask after every change.

#pragma once

#include <functional>

#include "step/step_timer.hpp"

namespace lightcone {

/// An anchor is a state that both timers have timed. The time of another state is its quick time, plus what the quick
/// timer missed at the anchors around it.
///
/// Each site has two anchors: the healthy state, and the last state that the finer timer was asked for. That timer is
/// asked for every new state while the budget is plentiful, and after that only for states far from both anchors.
class CorrectedStep final : public StepTimer {
 public:
  /// Returns the finer times of a site in its present state. It is called after the quick timer has had the change.
  using Finer = std::function<SiteTimes(std::uint32_t site)>;

  /// The finer timer may be asked `evaluations` times. Most of those become available evenly over `time`.
  struct Budget {
    std::uint32_t evaluations;
    Seconds time;
    /// If this is false, the finer timer is asked more often once the quick one has failed, even beyond the budget.
    bool is_a_limit = true;
  };

  /// This timer passes each change on to `quick`. `healthy` has the healthy step time of every site shard.
  CorrectedStep(StepTimer& quick, Finer finer, const Cluster& cluster, const std::vector<Seconds>& healthy,
                Budget budget);

  void apply(const SiteChange& change) override;
  Seconds time(std::uint32_t site_shard) override { return times_[site_shard]; }

 private:
  struct Anchor {
    SiteTimes quick;
    SiteTimes fine;
  };
  struct Site {
    Anchor healthy;
    Anchor latest;
    /// Slow GPUs led to this state. Its corrected times serve as an anchor, though the finer timer was not asked.
    Anchor slow_gpus;
    SiteTimes last_quick;
  };

  /// Returns an anchor's fine times, plus the difference between `quick` and its own quick times.
  static SiteTimes shifted(const Anchor& anchor, const SiteTimes& quick);
  /// Does the same with a blend of two anchors, by where `quick` lies between theirs.
  static SiteTimes interpolated(const Anchor& from, const Anchor& to, const SiteTimes& quick);
  /// Returns the share of the distance from an anchor by which the quick timer is expected to be wrong.
  double expected_error() const;
  /// Records what the quick timer missed in a state that lay `gap` from its anchor. Both are shares of the step.
  void note_miss(double miss, double gap);
  /// Returns true if the budget lets the finer timer be asked now. Most of it is kept for states that are `in_doubt`.
  bool can_ask(Seconds now, bool in_doubt) const;
  /// Returns the corrected times of the site that has changed, given its `quick` ones.
  SiteTimes correct(const SiteChange& change, const SiteTimes& quick);

  StepTimer& quick_;
  Finer finer_;
  const Cluster& cluster_;
  Budget budget_;
  std::uint32_t spent_ = 0;
  /// The finer timer has had this many far states of the network. At worst, the quick timer had missed this share of
  /// the difference from the anchor.
  std::uint32_t checks_ = 0;
  double worst_error_ = 0;
  /// It has never missed by more than this share of the step.
  double worst_miss_ = 0;
  std::vector<Site> sites_;
  std::vector<Seconds> times_;
};

}  // namespace lightcone
