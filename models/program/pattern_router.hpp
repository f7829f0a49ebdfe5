// Routes one pattern after another, and reuses its memory for each.

#pragma once

#include "program/load.hpp"
#include "program/span_sum.hpp"

namespace lightcone {

class PatternRouter {
 public:
  explicit PatternRouter(const Router& router) : router_(router) {}

  /// Routes every transfer of a pattern, after a shift. The pattern's `id` is part of the ECMP hash. The next call
  /// overwrites the result.
  Load& route(const Pattern& pattern, PatternId id, NodeShift shift = {});

 private:
  std::optional<Seconds> sum_routes(const Pattern& pattern, PatternId id, NodeShift shift);
  void separate_spans();

  const Router& router_;
  Route route_;
  SpanSum sum_{0};
  Load load_;
};

}  // namespace lightcone
