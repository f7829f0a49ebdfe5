#pragma once

#include "campaign/estimate/cast.hpp"

namespace lightcone {

/// What a rehearsal plays: a crew's meetings, and a few of its lanes.
struct Scene {
  std::uint32_t crew;
  std::vector<LaneId> played;
  const IdVector<ActorId, double>& slowness;
  const std::vector<double>& leads;  // of the cover over the last lane at each meeting, in the healthy step
};

/// The length of a step in which only a scene's operations run, and share their links by max-min fairness.
///
/// The cover stands for the lanes that are not played. It keeps its healthy pace, comes to each meeting as late as the
/// last lane did, and with each of its operations starts that of the cast's extras, which nothing waits for.
Seconds rehearse(const StepGraph& graph, const Scene& scene, Cast& cast);

}  // namespace lightcone
