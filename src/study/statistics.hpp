#pragma once

#include <vector>

namespace lightcone {

struct Statistics {
  double mean;
  double low;  // with `high`, the mean's 95% interval by Student's t; NaN for a single sample
  double high;
  double p05;  // quantiles interpolate between the sorted samples
  double p50;
  double p95;
};

/// Of the samples that are not NaN.
Statistics summarise(std::vector<double> samples);

}  // namespace lightcone
