// Writes checkpoints to their tiers, discards those that are lost, and finds the best one to load.
#include "campaign/control/checkpoint_store.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace lightcone {
namespace {

auto first_beyond(const std::vector<StateVersion>& held, StateVersion limit) {
  return std::ranges::partition_point(held, [&](StateVersion version) { return version.is_within(limit); });
}

}  // namespace

void CheckpointStore::write(const CheckpointSeries& series, std::uint64_t rounds) {
  for (std::size_t index = 0; index < tiers_.size(); ++index) write_to(index, series, rounds);
  written_ += series.count;
  finish_writing(series.end);
}

void CheckpointStore::write_to(std::size_t index, const CheckpointSeries& series, std::uint64_t rounds) {
  const CheckpointTier& tier = policy_.tiers[index];
  // The delay of the steps is booked with the pause, so the write has already had that much time.
  const Seconds left = std::max(Seconds{}, tier.write - (policy_.pause - policy_.snapshot));
  for (std::uint64_t place = tier.every - 1 - (written_ % tier.every); place < series.count; place += tier.every) {
    const auto to_come = static_cast<double>(series.count - 1 - place);
    const CampaignTime now = series.end - to_ticks<Nanoseconds>(to_come * series.cycle);
    finish_writing(index, now);
    if (tier.one_at_a_time && !tiers_[index].writing.empty()) continue;
    tiers_[index].writing.push_back({{series.steps - (to_come * series.spacing), rounds}, after(now, left)});
    if (to_come == 0) break;
    // From here on the tier takes checkpoints at even distances, so those that later ones replace can be left out.
    const double stride = tier.takes_one_in(series.cycle);
    const double replaced = std::floor((to_come - (left / series.cycle)) / stride) - 2;
    if (replaced > 0) place += static_cast<std::uint64_t>(replaced * stride) - tier.every;
  }
}

Seconds CheckpointStore::write_everywhere(CampaignTime now, StateVersion version) {
  finish_writing(now);
  Seconds longest{};
  for (std::size_t index = 0; index < tiers_.size(); ++index) {
    const Seconds time = policy_.snapshot + policy_.tiers[index].idle_write;
    tiers_[index].writing.push_back({version, after(now, time)});
    longest = std::max(longest, time);
  }
  return longest;
}

void CheckpointStore::suffer(CampaignTime now, const Loss& loss) {
  finish_writing(now);
  for (std::size_t index = 0; index < tiers_.size(); ++index) {
    Tier& tier = tiers_[index];
    const Damage survives = policy_.tiers[index].survives;
    tier.writing.clear();
    if (survives < loss.damage || (survives == Damage::node && loss.node && tier.lose(*loss.node))) tier.held.clear();
  }
}

void CheckpointStore::resume(double steps) {
  for (Tier& tier : tiers_) {
    tier.dead.clear();
    for (auto held = tier.held.rbegin(); held != tier.held.rend() && held->steps > steps; ++held) held->steps = steps;
  }
}

void CheckpointStore::discard_beyond(StateVersion limit) {
  for (Tier& tier : tiers_) tier.held.erase(first_beyond(tier.held, limit), tier.held.end());
}

CheckpointStore::Copy CheckpointStore::newest() const {
  const auto rank = [](const Copy& copy) { return std::tuple(copy.version.rounds, copy.version.steps, -copy.load); };
  Copy best;
  for (std::size_t index = 0; index < tiers_.size(); ++index) {
    if (tiers_[index].held.empty()) continue;
    const Copy copy{tiers_[index].held.back(), policy_.tiers[index].load};
    if (rank(copy) > rank(best)) best = copy;
  }
  return best;
}

StateVersion CheckpointStore::safest(StateVersion limit) const {
  StateVersion safest;
  for (std::size_t index = 0; index < tiers_.size(); ++index) {
    const std::vector<StateVersion>& held = tiers_[index].held;
    if (policy_.tiers[index].survives < Damage::all || held.empty() || !held.front().is_within(limit)) continue;
    const StateVersion latest = held.back().is_within(limit) ? held.back() : first_beyond(held, limit)[-1];
    if (safest.is_within(latest)) safest = latest;
  }
  return safest;
}

bool CheckpointStore::Tier::lose(const Loss::Node& node) {
  dead.push_back(node);
  return std::ranges::any_of(dead,
                             [&](const Loss::Node& other) { return node.backs_up(other) || other.backs_up(node); });
}

void CheckpointStore::finish_writing(std::size_t index, CampaignTime now) {
  auto& [writing, held, dead] = tiers_[index];
  for (; !writing.empty() && writing.front().usable <= now; writing.pop_front()) {
    if (policy_.tiers[index].survives < Damage::all) held.clear();
    held.push_back(writing.front().version);
    dead.clear();
  }
}

void CheckpointStore::finish_writing(CampaignTime now) {
  for (std::size_t index = 0; index < tiers_.size(); ++index) finish_writing(index, now);
}

}  // namespace lightcone
