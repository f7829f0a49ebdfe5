#pragma once

#include <optional>

#include "campaign/estimate/samples.hpp"
#include "network/outcome.hpp"

namespace lightcone {

using LaneId = Id<struct LaneTag>;

/// The dependencies of a step, cut into lanes. A **lane** is the actors that sends join, such as a pipeline. Lanes
/// touch only in **meetings**: the operations that have several posters, and the end of a crew's step.
struct StepGraph {
  static constexpr std::uint32_t no_operation = 0;

  /// An actor comes from the vertex `after` of its lane, and is ready `compute` × its slowness + `fixed` later.
  /// Vertex 0 is the start, and a vertex depends only on lower ones.
  struct Vertex {
    enum class Kind : std::uint8_t {
      local,   // it also waits for the vertex `other`, and then runs the operation, if there is one
      awaits,  // it waits for the meeting `other`
      arrives  // at the meeting `other`
    };

    Kind kind = Kind::local;
    SampleRange when;  // the operation ran
    std::uint32_t after = 0;
    std::uint32_t other = 0;
    ActorId actor;
    std::uint32_t operation = no_operation;
    float compute = 0;  // seconds, as are the next two
    float fixed = 0;
    float duration = 0;  // of the operation, in the healthy step
  };

  struct Lane {
    std::uint32_t crew;
    std::vector<Vertex> vertices{1};
  };

  /// Meeting 0 is the start.
  struct Meeting {
    std::uint32_t previous = 0;  // on its channel
    std::uint32_t operation = no_operation;
    float duration = 0;
    SampleRange when;
  };

  struct Crew {
    std::vector<std::uint32_t> meetings;  // each after those that it depends on; the last is the end
    std::vector<LaneId> cover;            // a few lanes, of which at least one comes to each meeting
    std::vector<ChannelId> channels;
  };

  /// Each crew has an equal run of the program's actors.
  StepGraph(const Program& program, const Fabric& fabric, const Outcome& healthy);

  IdVector<LaneId, Lane> lanes;
  IdVector<ActorId, LaneId> lane_of;
  std::vector<Meeting> meetings{1};
  std::vector<Crew> crews;
  IdVector<ChannelId, std::uint32_t> first_operations;  // the operations of all channels are numbered from 1
  std::vector<const Schedule*> operations{nullptr};
  IdVector<PatternId, std::optional<PatternId>> twins;  // that have the same place in the same script, in the cover
};

inline bool holds_meetings(const Channel& channel) { return channel.posters.size() > 1; }

}  // namespace lightcone
