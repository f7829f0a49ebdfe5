#pragma once

#include <algorithm>
#include <vector>

#include "network/messages.hpp"

namespace lightcone {

/// The standing offers that regions have made for one run of a pattern.
class Offers {
 public:
  void clear() { offers_.clear(); }

  void note(const message::Offer& offer) {
    std::erase_if(offers_, [&](const auto& other) { return other.first == offer.region; });
    offers_.emplace_back(offer.region, offer.rate);
  }

  Rate least(Rate uncontended) const {
    for (const auto& [region, rate] : offers_) uncontended = std::min(uncontended, rate);
    return uncontended;
  }

 private:
  std::vector<std::pair<RegionId, Rate>> offers_;
};

}  // namespace lightcone
