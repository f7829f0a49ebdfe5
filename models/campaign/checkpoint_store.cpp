#include "campaign/checkpoint_store.hpp"

namespace lightcone {

void CheckpointStore::write(CampaignTime now, double steps) {
  finish_writing(now);
  ++written_;
  for (std::size_t index = 0; index < tiers_.size(); ++index) {
    const CheckpointTier& tier = policy_.tiers[index];
    if (written_ % tier.every != 0 || (tier.one_at_a_time && !tiers_[index].writing.empty())) continue;
    tiers_[index].writing.push_back({steps, after(now, tier.write)});
  }
  finish_writing(now);
}

Seconds CheckpointStore::write_everywhere(CampaignTime now, double steps) {
  finish_writing(now);
  Seconds longest{};
  for (std::size_t index = 0; index < tiers_.size(); ++index) {
    const Seconds time = policy_.pause + policy_.tiers[index].write;
    tiers_[index].writing.push_back({steps, after(now, time)});
    longest = std::max(longest, time);
  }
  return longest;
}

void CheckpointStore::suffer(CampaignTime now, Damage damage) {
  finish_writing(now);
  for (std::size_t index = 0; index < tiers_.size(); ++index) {
    tiers_[index].writing.clear();
    if (policy_.tiers[index].survives < damage) tiers_[index].held.clear();
  }
}

void CheckpointStore::discard_after(double steps) {
  for (Tier& tier : tiers_) tier.held.erase(std::ranges::upper_bound(tier.held, steps), tier.held.end());
}

CheckpointStore::Copy CheckpointStore::newest() const {
  Copy best;
  for (std::size_t index = 0; index < tiers_.size(); ++index) {
    if (tiers_[index].held.empty()) continue;
    const Copy copy{tiers_[index].held.back(), policy_.tiers[index].load};
    if (std::pair(copy.steps, -copy.load) > std::pair(best.steps, -best.load)) best = copy;
  }
  return best;
}

double CheckpointStore::safest(double steps) const {
  double safest = 0;
  for (std::size_t index = 0; index < tiers_.size(); ++index) {
    const std::vector<double>& held = tiers_[index].held;
    if (policy_.tiers[index].survives < Damage::all || held.empty() || held.front() > steps) continue;
    safest = std::max(safest, held.back() <= steps ? held.back() : std::ranges::upper_bound(held, steps)[-1]);
  }
  return safest;
}

void CheckpointStore::finish_writing(CampaignTime now) {
  for (std::size_t index = 0; index < tiers_.size(); ++index) {
    auto& [writing, held] = tiers_[index];
    for (; !writing.empty() && writing.front().usable <= now; writing.pop_front()) {
      if (policy_.tiers[index].survives < Damage::all) held.clear();
      held.push_back(writing.front().steps);
    }
  }
}

}  // namespace lightcone
