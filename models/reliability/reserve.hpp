#pragma once

#include <algorithm>
#include <deque>

#include "reliability/campaign_time.hpp"

namespace lightcone {

/// A number of things that are kept ready, such as spare parts. Each that is asked for is ordered again at once.
class Reserve {
 public:
  Reserve(std::uint32_t size, Seconds lead_time) : untouched_(size), lead_time_(lead_time) {}

  /// When the one that is asked for `now` is there. Requests must come in order of time.
  CampaignTime take(CampaignTime now) {
    ordered_.push_back(after(now, lead_time_));
    if (untouched_ > 0) {
      --untouched_;
      return now;
    }
    const CampaignTime ready = std::max(now, ordered_.front());
    ordered_.pop_front();
    return ready;
  }

 private:
  std::uint32_t untouched_;
  Seconds lead_time_;
  std::deque<CampaignTime> ordered_;
};

}  // namespace lightcone
