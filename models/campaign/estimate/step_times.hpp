#pragma once

#include <memory>
#include <vector>

#include "campaign/estimate/index_set.hpp"
#include "campaign/estimate/step_graph.hpp"

namespace lightcone {

/// The time of every vertex of a step's graph. A change is followed only as far as it alters times.
class StepTimes {
 public:
  explicit StepTimes(std::shared_ptr<const StepGraph> graph);

  /// Each use of this operation takes `extra` longer than in the healthy step.
  void set_extra(ChannelId channel, std::uint32_t operation, Seconds extra);
  void set_speed(ActorId actor, double speed);

  Seconds end_of(std::uint32_t site);

 private:
  std::shared_ptr<const StepGraph> graph_;
  std::vector<double> times_;
  std::vector<double> extras_;
  IdVector<ActorId, double> slowness_;
  IndexSet stale_;
};

}  // namespace lightcone
