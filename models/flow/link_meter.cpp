// Joins the regions' series over time, and their busiest links of each tier and account.

#include "flow/link_meter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lightcone {
namespace {

std::vector<TierUse> tiers_of(const Fabric& fabric) {
  std::vector<TierUse> tiers;
  tiers.reserve(fabric.topology().facts().cable_tiers.size() + 1);
  for (std::size_t tier = 0; tier < fabric.topology().facts().cable_tiers.size(); ++tier)
    tiers.push_back({fabric.spec().tiers[tier].name, 2 * fabric.inventory().cables_in_tier(tier)});
  tiers.push_back({"scale-up", fabric.scale_up_links()});
  return tiers;
}

}  // namespace

LinkMeter::LinkMeter(const Decomposition& decomposition, const Fabric& fabric, std::vector<LinkId> watched)
    : decomposition_(decomposition),
      fabric_(fabric),
      series_{tiers_of(fabric), std::move(watched)},
      regions_(decomposition.work) {
  decomposition.work.side_by_side([&](RegionId region) {
    regions_[region] = std::make_unique<RegionMeter>(decomposition, region, fabric, series_);
  });
}

void LinkMeter::end_epoch(Epoch& epoch, const Health& health, StepTime end) {
  const RegionWork& work = decomposition_.work;
  std::vector<RegionMeter::Moved> crossing =
      work.gather([&](RegionId region) { return of(region).end_epoch(epoch, end); });
  std::ranges::sort(crossing, {}, &RegionMeter::Moved::pattern);
  work.side_by_side([&](RegionId region) {
    of(region).charge(epoch, crossing, health);
    epoch.drop_spans(region);
  });
}

LinkUse LinkMeter::finish(StepTime end) {
  end = std::max(end, StepTime{Picoseconds{1}});
  LinkUse use{.tiers = series_.tiers};
  add_series(end, use);
  add_busiest(since_start(end), use);
  if (fabric_.cluster().scale_up_gpus == 1) use.tiers.pop_back();
  return use;
}

void LinkMeter::add_series(StepTime end, LinkUse& use) {
  const Team& team = decomposition_.work.team();
  int shift = TimeBins::shift_for(end);
  for (const auto& region : regions_) shift = std::max(shift, region->bins().shift());
  shift = std::ranges::max(team.gather(std::vector{shift}));
  const Picoseconds width{std::int64_t{1} << shift};
  use.bin = width;

  // Seconds are summed as whole multiples of this unit, of which 64 bits hold 2^15 full bins.
  const double unit = std::ldexp(use.bin.count(), -48);
  const std::size_t entries = series_.size() * TimeBins::count;
  std::vector<std::int64_t> own(entries);
  decomposition_.work.in_turn([&](RegionId region) {
    TimeBins& bins = of(region).bins();
    bins.widen_to(shift);
    for (std::size_t series = 0; series < bins.series().size(); ++series) {
      std::size_t entry = series * TimeBins::count;
      for (const double seconds : bins.series()[series]) own[entry++] += std::llround(seconds / unit);
    }
  });
  std::vector<std::int64_t> sums = team.gather(std::move(own));
  for (std::size_t entry = entries; entry < sums.size(); ++entry) sums[entry % entries] += sums[entry];

  for (std::size_t series = 0; series < series_.size(); ++series) {
    const bool is_tier = series < use.tiers.size();
    std::vector<double>& values = is_tier ? use.tiers[series].series : use.watched.emplace_back();
    for (StepTime start{}; start < end; start += width) {
      const Seconds busy{unit * static_cast<double>(sums[(series * TimeBins::count) + values.size()])};
      values.push_back(busy / std::min(width, end - start));
      if (is_tier) use.tiers[series].mean += busy / since_start(end);
    }
  }
}

void LinkMeter::add_busiest(Seconds duration, LinkUse& use) {
  /// A link in one of a region's rankings.
  struct Entry {
    std::size_t ranking;
    BusyLink link;
  };
  const RegionWork& work = decomposition_.work;
  PerRegion<std::vector<Entry>> entries(work);
  work.side_by_side([&](RegionId region) {
    const std::vector<Ranking> rankings = std::exchange(regions_[region], {})->busiest(duration);
    for (std::size_t ranking = 0; ranking < rankings.size(); ++ranking) {
      for (const BusyLink& link : rankings[ranking].links()) entries[region].push_back({ranking, link});
    }
  });
  std::vector all(use.tiers.size() + decomposition_.program.accounts(), Ranking(busiest_of_tier));
  for (const auto& [ranking, link] : work.gather([&](RegionId region) { return entries[region]; }))
    all[ranking].add(link);
  for (std::size_t tier = 0; tier < use.tiers.size(); ++tier) use.tiers[tier].busiest = all[tier].links();
  for (const Ranking& ranking : std::span(all).subspan(use.tiers.size()))
    use.by_account.push_back(ranking.links().empty() ? std::nullopt : std::optional(ranking.links().front()));
}

}  // namespace lightcone
