// Turns the bytes that patterns moved into series over time, and into the busiest links of one region.

#include "flow/region_meter.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "program/link_pools.hpp"

namespace lightcone {
namespace {

std::tuple<double, std::uint32_t, LinkId> rank_of(const BusyLink& link) { return {-link.use, link.tier, link.link}; }

const RegionMeter::Moved* find_in(const std::vector<RegionMeter::Moved>& sorted, PatternId pattern) {
  const auto found = std::ranges::lower_bound(sorted, pattern, {}, &RegionMeter::Moved::pattern);
  return found != sorted.end() && found->pattern == pattern ? &*found : nullptr;
}

template <class Spans>
std::vector<double> seconds_by_pool(const Spans& spans, const LinkPools& pools) {
  std::vector<double> sums(pools.size());
  for (const auto& span : spans) pools.for_each_in(span.links, [&](std::size_t pool) { sums[pool] += span.seconds; });
  return sums;
}

/// Replaces spans that overlap by disjoint ones with their sums.
template <class Span>
void merge(std::vector<Span>& spans) {
  const LinkPools pools(spans, &Span::links);
  const std::vector<double> sums = seconds_by_pool(spans, pools);
  spans.clear();
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    if (sums[pool] > 0) spans.push_back({pools.links(pool), sums[pool]});
  }
}

}  // namespace

bool Ranking::add(const BusyLink& link) {
  if (link.use == 0 || (links_.size() == capacity_ && rank_of(link) > rank_of(links_.back()))) return false;
  links_.insert(std::ranges::upper_bound(links_, rank_of(link), {}, rank_of), link);
  if (links_.size() > capacity_) links_.pop_back();
  return true;
}

/// A pattern's account is that of the posts whose operations use it.
RegionMeter::RegionMeter(const Decomposition& decomposition, RegionId region, const Fabric& fabric,
                         const Series& series)
    : decomposition_(decomposition),
      region_(region),
      fabric_(fabric),
      series_(series),
      factors_(series.size()),
      busy_(decomposition.program.accounts()) {
  const Program& program = decomposition.program;
  std::vector<std::uint32_t> first_places{0};
  for (const ChannelId id : decomposition.channels.in(region))
    first_places.push_back(first_places.back() + decomposition.patterns_of(id).count);
  patterns_.resize(first_places.back());
  for (const ActorId actor : decomposition.actors.in(region)) {
    decomposition.for_each_slot(actor, [&](std::size_t, const SlotUse& use, ChannelId id) {
      if (decomposition.channels.region_of(id) != region) return;
      for (const auto& [operation, account] : use.accounts) {
        for (const Phase& phase : program.plan_of(id).operations[operation]) {
          OwnPattern& pattern = patterns_[first_places[decomposition.channels.index_of(id)] + phase.pattern.index];
          pattern.account = account;
          pattern.is_background = program.background().contains(actor);
        }
      }
    });
  }
}

void RegionMeter::set_load(std::uint32_t place, const Load& load, const Health& health) {
  const auto& [tiers, watched] = series_;
  std::ranges::fill(factors_, 0);
  for (const auto& [links, share] : load.spans) {
    const std::uint32_t tier = tier_of(fabric_, links.first);
    factors_[tier] += share * links.count / (tiers[tier].links * fabric_.payload_rate(links.first).value);
    for (std::size_t index = 0; index < watched.size(); ++index) {
      if (links.contains(watched[index]))
        factors_[tiers.size() + index] += share / health.least_rate({watched[index], 1}).value;
    }
  }
  if (place == 0) weights_.clear();
  OwnPattern& pattern = patterns_[place];
  pattern.factor = 0;
  pattern.first_further = size32(weights_);
  for (std::uint32_t series = 0; series < factors_.size(); ++series) {
    if (factors_[series] == 0) continue;
    if (pattern.factor == 0) {
      std::tie(pattern.series, pattern.factor) = std::pair(series, factors_[series]);
    } else {
      weights_.push_back({series, factors_[series]});
    }
  }
  pattern.further = size32(weights_) - pattern.first_further;
}

std::vector<RegionMeter::Moved> RegionMeter::end_epoch(const Epoch& epoch, StepTime end) {
  for (const auto& [place, from, to, bytes] : std::exchange(background_, {})) {
    if (from >= end) continue;
    const double share = to <= end ? 1 : Seconds(end - from) / Seconds(to - from);
    add({place, from, std::min(to, end), bytes * share});
  }
  std::vector<Moved> crossing;
  std::uint32_t place = 0;
  for (const ChannelId channel : decomposition_.channels.in(region_)) {
    for (const PatternId id : decomposition_.patterns_of(channel)) {
      OwnPattern& pattern = patterns_[place];
      const bool crosses = epoch.summaries(region_)[place++].leaves_region;
      if (pattern.moved.value > 0)
        (crosses ? crossing : moved_).push_back({id, pattern.account, std::exchange(pattern.moved, {})});
    }
  }
  return crossing;
}

void RegionMeter::charge(const Epoch& epoch, const std::vector<Moved>& crossing, const Health& health) {
  const bool is_first = std::ranges::all_of(busy_, &std::vector<BusySpan>::empty);
  const std::vector<Moved> own = std::exchange(moved_, {});
  const Moved* moved = nullptr;
  for (const Epoch::RegionSpan& one : epoch.spans_in(region_)) {
    if (moved == nullptr || moved->pattern != one.pattern) moved = find_in(own, one.pattern);
    if (moved == nullptr) moved = find_in(crossing, one.pattern);
    if (moved != nullptr) add_busy(busy_[moved->account], one.span.links, moved->bytes.value * one.span.share, health);
  }
  if (!is_first) std::ranges::for_each(busy_, merge<BusySpan>);
}

/// Halves the links until each part has one rate.
void RegionMeter::add_busy(std::vector<BusySpan>& busy, IdRange<LinkId> links, double bytes,
                           const Health& health) const {
  const Rate rate = health.least_rate(links);
  if (links.count == 1 || rate == fabric_.payload_rate(links.first)) {
    busy.push_back({links, bytes / rate.value});
    return;
  }
  const std::uint32_t half = links.count / 2;
  add_busy(busy, {links.first, half}, bytes, health);
  add_busy(busy, {links.first + half, links.count - half}, bytes, health);
}

/// Times are rounded to floats, so that links whose loads differ only by rounding errors are equally busy.
std::vector<Ranking> RegionMeter::busiest(Seconds duration) const {
  std::vector<BusySpan> all;
  for (const std::vector<BusySpan>& spans : busy_) all.insert(all.end(), spans.begin(), spans.end());
  const LinkPools pools(all, &BusySpan::links);
  std::vector<BusyLink> totals;
  totals.reserve(pools.size());
  for (std::size_t pool = 0; pool < pools.size(); ++pool)
    totals.push_back({pools.links(pool).first, tier_of(fabric_, pools.links(pool).first), 0});

  std::vector rankings(series_.tiers.size(), Ranking(busiest_of_tier));
  for (const std::vector<BusySpan>& spans : busy_) {
    Ranking& ranking = rankings.emplace_back(1);
    if (spans.empty()) continue;
    for (std::size_t pool = 0; const double seconds : seconds_by_pool(spans, pools)) {
      BusyLink& total = totals[pool++];
      if (seconds == 0) continue;
      const double use = static_cast<float>(seconds) / duration.count();
      ranking.add({total.link, total.tier, use});
      total.use += use;
    }
  }
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    for (const LinkId link : pools.links(pool)) {
      if (!rankings[totals[pool].tier].add({link, totals[pool].tier, totals[pool].use})) break;
    }
  }
  return rankings;
}

}  // namespace lightcone
