// Prices a design, in the form in which results store that.

#pragma once

#include <memory>

#include "results/records.hpp"
#include "study/cost_model.hpp"
#include "study/design_point.hpp"

namespace lightcone {

struct PricedDesign {
  /// This is the JSON that `lightcone fabric` prints.
  std::string bill;
  /// These are the totals from which the cost of a run follows.
  std::vector<std::pair<Column, double>> facts;
  std::shared_ptr<const CostModel> costs;
};

/// Prices all that the design's sites hold, whether or not its job uses it.
PricedDesign price_design(const DesignPoint& design);

/// Returns only what is needed to cost its runs.
CostModel cost_model_of(const DesignPoint& design);

}  // namespace lightcone
