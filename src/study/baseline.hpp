#pragma once

#include <memory>

#include "campaign/campaign.hpp"
#include "study/design.hpp"

namespace lightcone {

/// Refuses a design whose campaign cannot run, as far as that shows without simulating a step.
void check_campaign(const Design& design);

/// The placed job of a design and its simulated healthy step, which designs with the same fabric and job share.
class Baseline {
 public:
  /// Collective. It checks the campaign first.
  Baseline(const Team& team, std::shared_ptr<const Design> design);

  /// Equal for designs that can share one.
  static std::string key_of(const Design& design);

  /// For a design with the same key, which has passed `check_campaign`. Both must outlast it.
  Campaign campaign(const Design& variant, std::optional<Seconds> kept_step = std::nullopt) const {
    return {variant.campaign, variant.groups, steps_, kept_step};
  }

 private:
  std::shared_ptr<const Design> design_;
  std::deque<HealthyStep> steps_;
};

}  // namespace lightcone
