#pragma once

#include <vector>

#include "reliability/campaign_time.hpp"

namespace lightcone {

/// The integral of something over each bin of time.
class Binned {
 public:
  explicit Binned(Nanoseconds width) : width_(width) {}

  /// It was `value` from `from` to `to`.
  void add(CampaignTime from, CampaignTime to, double value);

  /// Over the bins up to `end`, of which the last may be short.
  std::vector<double> means(CampaignTime end) const;
  double mean(CampaignTime end) const;

 private:
  Nanoseconds width_;
  std::vector<double> integrals_;
};

}  // namespace lightcone
