#include "study/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>
#include <limits>

namespace lightcone {

Statistics summarise(std::vector<double> samples) {
  std::erase_if(samples, [](double sample) { return std::isnan(sample); });
  if (samples.empty()) samples = {std::numeric_limits<double>::quiet_NaN()};
  std::ranges::sort(samples);
  const auto count = static_cast<double>(samples.size());
  const double mean = boost::math::statistics::mean(samples);
  double margin = std::numeric_limits<double>::quiet_NaN();
  if (samples.size() > 1) {
    const double error = std::sqrt(boost::math::statistics::sample_variance(samples) / count);
    margin = error * boost::math::quantile(boost::math::students_t(count - 1), 0.975);
  }
  const auto quantile = [&](double share) {
    const double position = share * (count - 1);
    const auto below = static_cast<std::size_t>(position);
    return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)], position - std::floor(position));
  };
  return {mean, mean - margin, mean + margin, quantile(0.05), quantile(0.5), quantile(0.95)};
}

}  // namespace lightcone
