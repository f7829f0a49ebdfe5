#pragma once

#include <filesystem>

#include "calibration/failure_fit.hpp"
#include "calibration/network_fit.hpp"
#include "cli/json_output.hpp"
#include "scenario/change.hpp"

namespace lightcone {

/// What `lightcone calibrate` found.
struct Calibration {
  struct Row {
    std::string log;
    Collective collective;
    std::uint32_t gpus;
    Bytes size;
    Seconds measured;
    Seconds before{};  // by the scenario as it was
    Seconds predicted{};
  };

  /// Of the rows' times, as a share of those measured.
  double mean_error(Seconds Row::* time) const;

  std::vector<Row> rows;
  std::string transport;  // its name in the catalogue
  std::vector<FittedConstant> constants;
  std::string incident_log;
  FittedFailures failures;
};

/// The first line of the scenarios that it writes.
inline constexpr std::string_view calibration_mark = "# Written by lightcone calibrate.";

/// The key under [failures.causes] of each cause.
std::vector<std::string> cause_keys(const FittedFailures& failures);

/// A scenario that lays the command line's overrides, and then the fitted figures, over a base.
std::string to_scenario(const Calibration& calibration, const std::filesystem::path& base,
                        const std::vector<Change>& overrides);

Json to_json(const Calibration& calibration);
std::string to_text(const Calibration& calibration);

}  // namespace lightcone
