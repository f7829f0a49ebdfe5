#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lightcone/text.hpp"
#include "lightcone/time.hpp"

namespace lightcone {

/// Faults as a user's file records them.
struct IncidentLog {
  struct Incident {
    std::string place;  // for a message about its part
    std::string part;
    bool is_host;  // by a name of its own, and not by one such as node/3
    Seconds start;
    std::optional<Seconds> end;
    std::string cause;
  };

  std::string file;
  std::vector<Incident> incidents;
  bool has_dates = false;  // they count from the earliest
};

/// A JSON list of the starts and ends of node faults if its name ends in .json, or else a table.
IncidentLog read_incident_log(const Source& source);

}  // namespace lightcone
