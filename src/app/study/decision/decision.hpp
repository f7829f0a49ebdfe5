// Holds the outcome of a decision, and gives it as words, as JSON and in results.h5.

#pragma once

#include <cmath>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "results/hdf5.hpp"
#include "study/decision/race.hpp"
#include "study/decision/sensitivity.hpp"
#include "study/json.hpp"

namespace lightcone {

struct Decision {
  /// A dropped design has no chance, finish or cost.
  struct Point {
    Race::Status status;
    BrokenLimit limit;
    std::string dropped;  // why it was, if it was
    Estimate chance{NAN, NAN, NAN};
    double p90_finish_s = NAN;
    double cost = NAN;
  };

  DecisionSpec spec;
  std::vector<Point> points;
  std::optional<std::uint32_t> recommended;
  std::optional<std::uint32_t> runner_up;
  /// If no design is recommended, this is the one that breaks its limits by the least share.
  std::optional<std::uint32_t> nearest;
  /// These are the designs that the answer names as its choice, as the next best or as the choice in another case.
  std::set<std::uint32_t> named;
  bool is_settled = true;
  /// No other design is both cheaper to run and sooner done than one of these. The cheapest comes first.
  std::vector<std::uint32_t> frontier;
  std::vector<WhatIf> what_ifs;
  std::size_t replicas = 0;
  std::size_t replicas_of_sweep = 0;
  /// The first of these sentences is the answer.
  std::vector<std::string> sentences;
};

/// Draws the conclusions of a race that is over. `inputs` are the study's uncertain ones.
Decision decide(const Race& race, const StudySpec& study, const std::vector<Column>& inputs);

std::string_view name_of(Race::Status status);

/// Returns the object `decision` of the JSON of `run`.
Json to_json(const Decision& decision);

/// Returns what the decision adds to a point's JSON.
Json to_json(const Decision::Point& point);

/// Adds the group /decision.
void write_decision(hdf5::File& results, const Decision& decision);

}  // namespace lightcone
