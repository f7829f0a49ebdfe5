#include "campaign/estimate/pace.hpp"

#include <algorithm>

#include "network/link_pools.hpp"

namespace lightcone {
namespace {

using Entry = LinkIndex::Entry;

// Paces are floats, so one is slower than usual only beyond these factors. A replay adds up more roundings.
constexpr double margin = 1 + 1e-6;
constexpr double replay_margin = 1 + 1e-5;

IdVector<PatternId, float> floors_of(const Program& program, const Fabric& fabric, const LinkIndex& index) {
  const Inventory& inventory = fabric.inventory();
  IdVector<PatternId, float> floors(program.patterns().size());
  const std::vector<TierPlan>& plans = fabric.topology().facts().cable_tiers;
  const auto is_lowest = [&](LinkId link) {
    const std::size_t tier = inventory.cables[inventory.cable_of(link)].position.tier;
    return tier < plans.size() && plans[tier].level(tier) == 0;  // scale-up optics come after the topology's tiers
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

Pace::Pace(const Program& program, const Router& router, const LinkIndex& index, const Outcome& healthy,
           LinkIndex::Reach& reach)
    : program_(&program),
      floors_(std::make_shared<IdVector<PatternId, float>>(floors_of(program, router.fabric, index))),
      rates_(router.fabric),
      overlap_(program, healthy, *floors_),
      has_crowd_(router.fabric.links()),
      crowded_(program) {
  const auto usual = std::make_shared<IdVector<PatternId, Usual>>(program.patterns().size());
  usual_ = usual;
  for (const PatternId pattern : usual->ids()) {
    Usual& own = (*usual)[pattern];
    own.paces.fill(own.least = (*floors_)[pattern]);
    for (const Overlap::Busy& use : overlap_.uses_of(pattern))
      own.mean_rate += static_cast<float>(use.bytes / healthy.duration.count());
  }
  update(index, router.health, reach);
  raise_floors(*usual, index, router.health, reach);
  crowded_.freeze();
  cells_ = decltype(cells_)();
}

void Pace::raise_floors(IdVector<PatternId, Usual>& usual, const LinkIndex& index, const Health& health,
                        LinkIndex::Reach& reach) {
  constexpr std::size_t plenty = 24;  // cells: so many that some will always have that pace
  for (const PatternId pattern : usual.ids()) {
    raise(usual[pattern].paces, crowded_.reached_by(pattern, plenty));
    usual[pattern].least = std::ranges::min(usual[pattern].paces);
  }
  for (const std::uint32_t cell : cells_) {
    if (has_crowd_[cell]) reach.cells.insert(cell);
  }
  update(index, health, reach);
}

void Pace::update(const LinkIndex& index, const Health& health, LinkIndex::Reach& reach) {
  for (const auto& [pattern, cell] : reach.vacated) {
    if (has_crowd_[cell]) crowded_.store(pattern, cell, nullptr);
  }
  reach.vacated.clear();
  cells_.clear();
  reach.cells.drain([&](std::uint32_t cell) { cells_.push_back(cell); });
  for (std::size_t ahead = LinkIndex::prefetch_distance; const std::uint32_t cell : cells_) {
    if (ahead < cells_.size()) index.prefetch_cell(cells_[ahead++]);
    const std::span<const Entry> entries = index.entries_of(cell);
    measured_.clear();
    for_each_pool(entries, [&](IdRange<LinkId> pool) { measure_pool(entries, pool, health); });
    if (measured_.empty() && !has_crowd_[cell]) continue;
    has_crowd_[cell] = !measured_.empty();
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
      const PatternId pattern = entries[entry].pattern;
      if (entry > 0 && entries[entry - 1].pattern == pattern) continue;
      const auto found = std::ranges::find(measured_, pattern, &std::pair<PatternId, BySample>::first);
      if (crowded_.store(pattern, cell, found == measured_.end() ? nullptr : &found->second))
        reach.patterns.insert(pattern.index);
    }
  }
}

BySample Pace::seconds_per_byte(PatternId pattern) {
  BySample paces = crowded_.slowest(pattern);
  raise(paces, (*usual_)[pattern].paces);
  return paces;
}

void Pace::measure_pool(std::span<const Entry> entries, IdRange<LinkId> pool, const Health& health) {
  shares_.clear();
  for (const Entry& entry : entries) {
    if (entry.span.share == 0 || !entry.span.links.contains(pool.first)) continue;
    if (shares_.empty() || shares_.back().pattern != entry.pattern) shares_.push_back({entry.pattern, 0});
    shares_.back().share += entry.span.share;
  }
  const double capacity = rates_.least(pool, health).value;
  double total = 0;
  std::erase_if(shares_, [&](const Share& user) {
    if (shares_.size() > 1 && user.share * (*usual_)[user.pattern].mean_rate > tiny_share * capacity) {
      total += user.share;
      return false;
    }
    if (user.share > (*usual_)[user.pattern].least * capacity * margin) {
      for (float& pace : measured(user.pattern)) pace = std::max(pace, static_cast<float>(user.share / capacity));
    }
    return true;
  });

  bool crowded = false;
  for (const auto& [pattern, own] : shares_) {
    const Usual& usual = (*usual_)[pattern];
    const double least_felt = usual.least * capacity * margin;
    if (total <= least_felt) continue;
    const Crowd crowd = crowd_around({pattern, own}, total - least_felt);
    for (std::size_t sample = 0; sample < crowd.size(); ++sample) {
      if (crowd[sample] <= usual.paces[sample] * capacity * margin) continue;
      crowded = true;
      float& sampled = measured(pattern)[sample];
      sampled = std::max(sampled, static_cast<float>(crowd[sample] / capacity));
    }
  }
  if (crowded && shares_.size() > 1) replay_pool(capacity);
}

void Pace::replay_pool(double capacity) {
  users_.clear();
  for (const auto& [pattern, share] : shares_) {
    users_.push_back(
        {pattern, program_->channel_of(pattern), overlap_.uses_of(pattern), share, 1.0 / (*floors_)[pattern]});
  }
  replay_link(users_, capacity);
  for (const LinkUser& user : users_) {
    for (std::size_t sample = 0; sample < samples; ++sample) {
      if (user.busy_seconds[sample] <= user.bytes[sample] * (*usual_)[user.pattern].paces[sample] * replay_margin)
        continue;
      float& replayed = measured(user.pattern)[sample];
      replayed = std::max(replayed, user.busy_seconds[sample] / user.bytes[sample]);
    }
  }
}

BySample& Pace::measured(PatternId pattern) {
  const auto found = std::ranges::find(measured_, pattern, &std::pair<PatternId, BySample>::first);
  return found != measured_.end() ? found->second : measured_.emplace_back(pattern, BySample{}).second;
}

/// The shares of the pool in hand that are in use at each of a user's samples. It gives up, and returns none, once
/// shares of `excess` in all have turned out never to meet that user.
Pace::Crowd Pace::crowd_around(const Share& user, double excess) {
  Crowd crowd{};
  crowd.fill(user.share);
  for (const auto& [rival, share] : shares_) {
    if (rival == user.pattern) continue;
    const Overlap::Moments busy = overlap_.busy_during(user.pattern, rival);
    if (busy.none()) {
      excess -= share;
      if (excess <= 0) return {};
      continue;
    }
    for (std::size_t sample = 0; sample < crowd.size(); ++sample) crowd[sample] += busy[sample] ? share : 0;
  }
  return crowd;
}

}  // namespace lightcone
