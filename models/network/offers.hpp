#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "lightcone/prefetch.hpp"
#include "network/messages.hpp"

namespace lightcone {

inline constexpr Rate no_offer{std::numeric_limits<double>::infinity()};

/// The standing offers that regions have made for one run of a pattern.
class Offers {
 public:
  void clear() {
    regions_.clear();
    rates_.clear();
    least_ = no_offer;
  }

  void note(const message::Offer& offer) {
    const auto place = std::ranges::find(regions_, offer.region) - regions_.begin();
    if (place == std::ssize(regions_)) {
      regions_.push_back(offer.region);
      rates_.push_back(no_offer);
    }
    const Rate before = std::exchange(rates_[place], offer.rate);
    least_ = before == least_ && offer.rate > before ? std::ranges::min(rates_) : std::min(least_, offer.rate);
  }

  void anticipate() const {
    prefetch(regions_.data(), regions_.size());
    prefetch(rates_.data());
  }

  Rate least(Rate uncontended) const { return std::min(uncontended, least_); }

 private:
  Rate least_ = no_offer;
  std::vector<RegionId> regions_;
  std::vector<Rate> rates_;  // of each of those
};

}  // namespace lightcone
