#pragma once

#include <map>

#include "lightcone/settings.hpp"

namespace lightcone {

/// The user's table of the extra tokens that DiLoCo needs to reach the loss of synchronous training, as a share.
class QualityTable {
 public:
  /// From `quality` in [scale_across]: a list of rows, or a CSV file.
  explicit QualityTable(const Settings& settings);

  /// None without a table. It interpolates in the logarithms of both, and refuses to extrapolate.
  std::optional<double> extra_tokens(std::uint32_t inner_steps, std::uint32_t workers) const;

 private:
  std::optional<Value> source_;
  std::map<double, std::map<double, double>> extras_;  // by workers, and then inner steps
};

}  // namespace lightcone
