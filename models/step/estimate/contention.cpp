// Measures the byte times of the patterns in each link bundle that a change affects.

#include "step/estimate/contention.hpp"

#include <algorithm>

#include "program/link_pools.hpp"
#include "step/estimate/drain_bundles.hpp"

namespace lightcone {
namespace {

using Entry = LinkIndex::Entry;

// Byte times are floats, so one counts as slower than typical only beyond these factors. A replay has more rounding
// error, and so a wider margin.
constexpr double margin = 1 + 1e-6;
constexpr double replay_margin = 1 + 1e-5;

/// Returns each pattern's floor: its byte time on the slowest of its NIC and scale-up links, when they are healthy and
/// carry nothing else.
IdVector<PatternId, float> floors_of(const Program& program, const Fabric& fabric, const LinkIndex& index) {
  const Inventory& inventory = fabric.inventory();
  IdVector<PatternId, float> floors(program.patterns().size());
  for (const PatternId pattern : floors.ids()) {
    if (const auto most = program.patterns()[pattern].most_rate) floors[pattern] = static_cast<float>(1 / most->value);
  }
  const std::vector<TierPlan>& plans = fabric.topology().facts().cable_tiers;
  const auto is_lowest = [&](LinkId link) {
    const std::size_t tier = inventory.cables[inventory.cable_of(link)].position.tier;
    // The tier of the scale-up optics is numbered after the topology's tiers, and has no plan.
    return tier < plans.size() && plans[tier].level(tier) == 0;
  };
  for (const LinkId link : IdRange<LinkId>{{0}, fabric.links()}) {
    if (!inventory.is_scale_up(link) && !is_lowest(link)) continue;
    const std::span<const Entry> entries = index.entries_of(link.index);
    double share = 0;
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
      const PatternId pattern = entries[entry].pattern;
      share = entries[entry].span.share + (entry > 0 && entries[entry - 1].pattern == pattern ? share : 0);
      floors[pattern] = std::max(floors[pattern], static_cast<float>(share / fabric.payload_rate(link).value));
    }
  }
  return floors;
}

}  // namespace

Contention::Contention(const Program& program, const Fabric& fabric, const LinkIndex& index, const Outcome& healthy,
                       LinkIndex::Affected& affected)
    : program_(&program),
      fabric_(&fabric),
      floors_(std::make_shared<IdVector<PatternId, float>>(floors_of(program, fabric, index))),
      overlap_(program, healthy, *floors_),
      is_congested_(fabric.links()),
      congested_(program) {
  const auto typical = std::make_shared<IdVector<PatternId, Typical>>(program.patterns().size());
  typical_ = typical;
  for (const PatternId pattern : typical->ids()) {
    Typical& own = (*typical)[pattern];
    own.byte_times.fill(own.least = (*floors_)[pattern]);
    own.mean_rate = static_cast<float>(overlap_.bytes_of(pattern) / std::max(healthy.duration.count(), 1e-12));
  }
  update(index, affected);
  find_typical_times(*typical, index, affected);
  congested_.freeze();
}

/// Raises the typical byte times from the floors to what many bundles reach. Then measures the congested bundles again,
/// which drops those that are now only typical.
void Contention::find_typical_times(IdVector<PatternId, Typical>& typical, const LinkIndex& index,
                                    LinkIndex::Affected& affected) {
  // If this many bundles reach a byte time in the healthy fabric, some of them will reach it after any likely faults.
  constexpr std::size_t plenty = 24;
  for (const PatternId pattern : typical.ids()) {
    raise_to(typical[pattern].byte_times, congested_.reached_by(pattern, plenty));
    typical[pattern].least = std::ranges::min(typical[pattern].byte_times);
  }
  for (std::uint32_t bundle = 0; bundle < index.bundles(); ++bundle) {
    if (is_congested_[bundle]) affected.bundles.insert(bundle);
  }
  update(index, affected);
}

std::size_t Contention::update(const LinkIndex& index, LinkIndex::Affected& affected) {
  for (const auto& [pattern, bundle] : affected.vacated) {
    if (is_congested_[bundle]) congested_.store(pattern, bundle, nullptr);
  }
  affected.vacated.clear();
  visits_ = 0;
  drain_bundles(affected.bundles, index, [&](std::uint32_t bundle, std::span<const Entry> entries) {
    measured_.clear();
    for_each_pool(entries, [&](IdRange<LinkId> pool) { measure_pool(entries, pool); });
    if (measured_.empty() && !is_congested_[bundle]) return;
    is_congested_[bundle] = !measured_.empty();
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
      const PatternId pattern = entries[entry].pattern;
      if (entry > 0 && entries[entry - 1].pattern == pattern) continue;
      const auto found = std::ranges::find(measured_, pattern, &std::pair<PatternId, BySample>::first);
      if (congested_.store(pattern, bundle, found == measured_.end() ? nullptr : &found->second))
        affected.patterns.insert(pattern.index);
    }
  });
  return visits_;
}

BySample Contention::byte_times_of(PatternId pattern) {
  BySample byte_times = congested_.slowest(pattern);
  raise_to(byte_times, (*typical_)[pattern].byte_times);
  return byte_times;
}

/// Adds to `measured_` the patterns that one pool of links makes slower than typical.
void Contention::measure_pool(std::span<const Entry> entries, IdRange<LinkId> pool) {
  shares_.clear();
  visits_ += entries.size();
  for (const Entry& entry : entries) {
    if (entry.span.share == 0 || !entry.span.links.contains(pool.first)) continue;
    if (shares_.empty() || shares_.back().pattern != entry.pattern) shares_.push_back({entry.pattern, 0});
    shares_.back().share += entry.span.share;
  }
  const double capacity = fabric_->payload_rate(pool.first).value;
  double total = 0;
  // A pattern that is light or alone here is measured against the whole capacity. Only the others stay in `shares_`.
  std::erase_if(shares_, [&](const Share& user) {
    if (shares_.size() > 1 && user.share * (*typical_)[user.pattern].mean_rate > light_share * capacity) {
      total += user.share;
      return false;
    }
    if (user.share > (*typical_)[user.pattern].least * capacity * margin) {
      for (float& byte_time : measured(user.pattern))
        byte_time = std::max(byte_time, static_cast<float>(user.share / capacity));
    }
    return true;
  });

  bool congested = false;
  for (const auto& [pattern, own] : shares_) {
    const Typical& typical = (*typical_)[pattern];
    const double harmless_share = typical.least * capacity * margin;
    if (total <= harmless_share) continue;
    const SharesInUse in_use = shares_in_use({pattern, own}, total - harmless_share);
    for (std::size_t sample = 0; sample < in_use.size(); ++sample) {
      if (in_use[sample] <= typical.byte_times[sample] * capacity * margin) continue;
      congested = true;
      float& sampled = measured(pattern)[sample];
      sampled = std::max(sampled, static_cast<float>(in_use[sample] / capacity));
    }
  }
  if (congested && shares_.size() > 1) replay_pool(capacity);
}

/// Replays one link of the pool for the patterns in `shares_`, and raises their measured byte times to its results.
void Contention::replay_pool(double capacity) {
  users_.clear();
  for (const auto& [pattern, share] : shares_) {
    visits_ += shares_.size() * overlap_.intervals_of(pattern).size();
    users_.push_back(
        {pattern, program_->channel_of(pattern), overlap_.intervals_of(pattern), share, 1.0 / (*floors_)[pattern]});
  }
  replay_link(users_, capacity);
  for (const LinkUser& user : users_) {
    for (std::size_t sample = 0; sample < samples; ++sample) {
      if (user.busy_seconds[sample] <=
          user.bytes[sample] * (*typical_)[user.pattern].byte_times[sample] * replay_margin)
        continue;
      float& replayed = measured(user.pattern)[sample];
      replayed = std::max(replayed, user.busy_seconds[sample] / user.bytes[sample]);
    }
  }
}

/// Returns the pattern's byte times in `measured_`, which start as zeros.
BySample& Contention::measured(PatternId pattern) {
  const auto found = std::ranges::find(measured_, pattern, &std::pair<PatternId, BySample>::first);
  return found != measured_.end() ? found->second : measured_.emplace_back(pattern, BySample{}).second;
}

/// Sums the shares in `shares_` that are in use at each of a user's samples. `excess` is how far the sum of all shares
/// exceeds what the pool carries without slowing the user. Once that much is found to be idle at all of the user's
/// samples, nothing can slow the user, and this returns zeros.
Contention::SharesInUse Contention::shares_in_use(const Share& user, double excess) {
  visits_ += shares_.size();
  SharesInUse in_use{};
  in_use.fill(user.share);
  for (const auto& [other, share] : shares_) {
    if (other == user.pattern) continue;
    const HealthyOverlap::SampleSet busy = overlap_.busy_during(user.pattern, other);
    if (busy.none()) {
      excess -= share;
      if (excess <= 0) return {};
      continue;
    }
    for (std::size_t sample = 0; sample < in_use.size(); ++sample) in_use[sample] += busy[sample] ? share : 0;
  }
  return in_use;
}

}  // namespace lightcone
