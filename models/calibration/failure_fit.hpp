#pragma once

#include "calibration/fitted.hpp"
#include "fabric/estate.hpp"
#include "reliability/incident_log.hpp"
#include "reliability/time_law.hpp"

namespace lightcone {

/// A law of a life or a repair, in seconds.
struct FittedLaw {
  double median() const;

  TimeLaw::Kind kind;
  Fitted mean;
  std::optional<Fitted> shape;  // a Weibull's, or a lognormal's sigma
};

/// One cause of an incident log, on one kind of part.
struct FittedCause {
  std::string name;  // in lower case
  PartKind part;
  std::uint64_t parts;
  std::uint64_t faults;
  FittedLaw life;
  std::optional<FittedLaw> repair;  // none if no repair has ended

  // The log beside the laws.
  std::uint64_t failed_parts;
  double expected_failed_parts;
  double median_repair;  // of those that ended
};

struct FittedFailures {
  Seconds period;
  std::vector<FittedCause> causes;
};

/// All of the estate's parts were watched for the `period`, which by default ends with the log's last time.
FittedFailures fit_failures(const IncidentLog& log, const Estate& estate, std::optional<Seconds> period);

}  // namespace lightcone
