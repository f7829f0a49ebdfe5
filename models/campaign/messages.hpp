#pragma once

#include <variant>

#include "lightcone/engine.hpp"
#include "reliability/failure_clocks.hpp"

namespace lightcone {

/// The events of a replica. All but a survey are for job control's process.
namespace campaign_event {

/// A region to itself: find the parts whose first life ends in this stretch.
struct Survey {
  Seconds from;
  Seconds until;
};

/// A scripted or recorded fault is due.
struct Scripted {
  std::uint32_t index;
};

/// The next thing happens to an open case.
struct Turn {
  enum class Kind : std::uint8_t { worsen, reveal, notice, evict, part_arrives, swap, mend };

  Kind kind;
  std::uint32_t id;
};

/// An outage of the long haul begins or ends.
struct OutageTurn {
  std::uint32_t index;
  std::uint32_t life;
  bool begins;
};

/// See whether the target has been reached.
struct Glance {};

}  // namespace campaign_event

struct CampaignMessage {
  std::uint32_t group;  // of sites
  /// A life is sent for the moment at which it ends.
  std::variant<campaign_event::Survey, FailureClocks::Life, campaign_event::Scripted, campaign_event::Turn,
               campaign_event::OutageTurn, campaign_event::Glance>
      event;
};
using CampaignEngine = Engine<Nanoseconds, CampaignMessage>;
using CampaignContext = CampaignEngine::Context;

}  // namespace lightcone
