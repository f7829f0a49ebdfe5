// Times only as many states of a long run as its result needs.
//
// A campaign on 100,000 GPUs meets thousands of changes, and nearly all of them are worth a millionth of the step. So
// `path_watch` answers what must be exact after each, which is whether a path is left. `change_backlog` passes on at
// once the few changes that can matter much, and keeps the others until `sampling_pace` has their sum timed.

#pragma once

#include <functional>
#include <vector>

#include "design/site_group.hpp"
#include "step/estimate/step_estimate.hpp"
#include "step/sampling/change_backlog.hpp"
#include "step/sampling/path_watch.hpp"
#include "step/sampling/sampling_pace.hpp"

namespace lightcone {

class SampledStep final : public StepTimer {
 public:
  /// Passes a change on to the estimate, through whatever corrects it, and returns the new times of its site.
  using Time = std::function<SiteTimes(const SiteChange&)>;

  /// `estimate` is only asked about the job and about its work. `healthy` has the healthy step time of every site
  /// shard, and `key` seeds the moments of the samples.
  SampledStep(const StepEstimate& estimate, Time time, const SiteGroup& group, const Job& job,
              std::vector<Seconds> healthy, SamplingPace::Budget budget, std::uint64_t key);
  SampledStep(const SampledStep&) = delete;
  SampledStep& operator=(const SampledStep&) = delete;

  void apply(const SiteChange& change) override;
  Seconds time(std::uint32_t site_shard) override;

  /// Times all that has been put off in a site, so that its times are those of its true state.
  void catch_up(std::uint32_t site, Seconds now);

 private:
  /// Each kind of change is sampled when one of that kind comes, so that its causes get the blame for its effect.
  struct Site {
    ChangeBacklog backlog;
    SamplingPace moves;
    SamplingPace network;
  };

  void take_due_samples(const SiteChange& change);
  /// These two time all of a site's backlog or a batch of it, and return what that came to.
  SamplingPace::Timing time_backlog(std::uint32_t site, Seconds now);
  SamplingPace::Timing time_batch(const SiteChange& batch);
  /// Counts the site shards of a site that have all their paths.
  std::uint32_t connected_shards(std::uint32_t site) const;

  const StepEstimate& estimate_;
  Time time_;
  const Cluster& cluster_;
  PathWatch paths_;
  ChangeBacklog::Group group_;
  std::vector<Site> sites_;
  /// These are the times of the state that was timed last.
  std::vector<Seconds> times_;
};

/// Returns what one replica of a cluster may spend on following and sampling changes, in a run of this `duration`.
/// Sites that keep `in_step` all go at the pace of the slowest.
SamplingPace::Budget sampling_budget(const Cluster& cluster, const Job& job, Seconds duration, bool in_step);

}  // namespace lightcone
