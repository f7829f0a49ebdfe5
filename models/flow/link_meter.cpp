// Turns the bytes that patterns moved into series over time, and into the busiest links of each tier and account.

#include "flow/link_meter.hpp"

#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace lightcone {
namespace {

std::vector<TierUse> tiers_of(const Fabric& fabric) {
  const Inventory& inventory = fabric.inventory();
  std::vector<TierUse> tiers(fabric.topology().facts().cable_tiers.size());
  for (std::size_t tier = 0; tier < tiers.size(); ++tier) tiers[tier].name = fabric.spec().tiers[tier].name;
  for (const CableId cable : inventory.cables.ids()) {
    if (!inventory.scale_up_cables.contains(cable)) tiers[inventory.cables[cable].position.tier].links += 2;
  }
  tiers.push_back({"scale-up", fabric.scale_up_links()});
  return tiers;
}

/// Returns each pattern's account, which is that of the posts whose operations use it.
IdVector<PatternId, std::uint8_t> accounts_of(const Program& program) {
  using Posts = std::set<std::tuple<std::uint8_t, std::uint32_t, std::uint8_t>>;
  std::map<ScriptId, Posts> by_script;
  IdVector<PatternId, std::uint8_t> accounts(program.patterns().size());
  for (const ActorId id : program.actors().ids()) {
    const Actor& actor = program.actors()[id];
    const auto [entry, is_new] = by_script.try_emplace(actor.script);
    if (is_new) {
      for (const Instruction& instruction : program.script_of(id)) {
        if (instruction.posts()) entry->second.insert({instruction.slot, instruction.operation, instruction.account});
      }
    }
    for (const auto& [slot, operation, account] : entry->second) {
      for (const Phase& phase : program.channels()[actor.channels[slot]].operations[operation])
        accounts[phase.pattern] = account;
    }
  }
  return accounts;
}

/// Returns the first pattern of the background, whose channels come last, or the end of all patterns.
PatternId first_background_of(const Program& program) {
  for (const Channel& channel : program.channels()) {
    if (!channel.posters.empty() && program.background().contains(channel.posters[0])) return channel.patterns.first;
  }
  return {size32(program.patterns())};
}

/// Keeps the busiest few of the links that are added. Ties go to the lower tier, and then to the lower link number.
class Ranking {
 public:
  explicit Ranking(std::size_t capacity) : capacity_(capacity) {}

  void add(const BusyLink& link) {
    if (link.use == 0 || (links_.size() == capacity_ && key(link) > key(links_.back()))) return;
    links_.insert(std::ranges::upper_bound(links_, key(link), {}, key), link);
    if (links_.size() > capacity_) links_.pop_back();
  }

  /// Returns the busiest links of all ranks, which must call it together.
  std::vector<BusyLink> overall(const Team& team) const {
    Ranking all(capacity_);
    for (const BusyLink& link : team.gather(links_)) all.add(link);
    return all.links_;
  }

 private:
  static std::tuple<double, std::uint32_t, LinkId> key(const BusyLink& link) {
    return {-link.use, link.tier, link.link};
  }

  std::size_t capacity_;
  std::vector<BusyLink> links_;
};

}  // namespace

LinkMeter::LinkMeter(const Decomposition& decomposition, const Fabric& fabric, std::vector<LinkId> watched)
    : fabric_(fabric),
      tiers_(tiers_of(fabric)),
      watched_(std::move(watched)),
      first_background_(first_background_of(decomposition.program)),
      accounts_(accounts_of(decomposition.program)),
      patterns_(accounts_.size()),
      regions_(fabric.inventory().regions),
      busy_(decomposition.program.accounts()) {}

void LinkMeter::set_load(PatternId pattern, const Load& load, const Health& health) {
  std::vector<double> factors(tiers_.size() + watched_.size());
  for (const auto& [links, share] : load.spans) {
    const std::uint32_t tier = tier_of(fabric_, links.first);
    factors[tier] += share * links.count / (tiers_[tier].links * fabric_.payload_rate(links.first).value);
    for (std::size_t index = 0; index < watched_.size(); ++index) {
      if (links.contains(watched_[index]))
        factors[tiers_.size() + index] += share / health.least_rate({watched_[index], 1}).value;
    }
  }
  patterns_[pattern].weights.clear();
  for (std::uint32_t series = 0; series < factors.size(); ++series) {
    if (factors[series] > 0) patterns_[pattern].weights.push_back({series, factors[series]});
  }
}

void LinkMeter::set_spans(RegionId region, const std::vector<Epoch::RegionSpan>& spans) {
  std::vector<PatternSpan>& kept = regions_[region].spans;
  kept.clear();
  kept.reserve(spans.size());
  for (const Epoch::RegionSpan& one : spans)
    kept.push_back({one.pattern, one.span.links, static_cast<float>(one.span.share)});
}

void LinkMeter::add_background(StepTime end) {
  for (Region& region : regions_) {
    for (const auto& [pattern, from, to, bytes] : std::exchange(region.background, {})) {
      if (from >= end) continue;
      const double share = to <= end ? 1 : Seconds(end - from) / Seconds(to - from);
      add(region, {pattern, from, std::min(to, end), bytes * share});
    }
  }
}

void LinkMeter::end_epoch(const Team& team, const Health& health, StepTime end) {
  add_background(end);
  struct Moved {
    PatternId pattern;
    Bytes bytes;
  };
  std::vector<Moved> owned;
  for (const PatternId pattern : patterns_.ids()) {
    if (Bytes& bytes = patterns_[pattern].moved; bytes.value > 0) owned.push_back({pattern, std::exchange(bytes, {})});
  }
  IdVector<PatternId, Bytes> moved(patterns_.size());
  std::set<std::uint8_t> accounts;
  for (const auto& [pattern, bytes] : team.gather(std::move(owned))) {
    moved[pattern] = bytes;
    accounts.insert(accounts_[pattern]);
  }
  for (const std::uint8_t account : accounts) add_busy_time(account, moved, health);
}

LinkUse LinkMeter::finish(const Team& team, StepTime end) {
  end = std::max(end, StepTime{Picoseconds{1}});
  LinkUse use{.tiers = tiers_};
  add_series(team, end, use);
  add_busiest(team, since_start(end), use);
  if (fabric_.cluster().scale_up_gpus == 1) use.tiers.pop_back();
  return use;
}

/// A span may cover many links. So it is noted only as a rise at its first link and a fall after its last, and a
/// running sum then gives each link's bytes.
void LinkMeter::add_busy_time(std::uint8_t account, const IdVector<PatternId, Bytes>& moved, const Health& health) {
  IdVector<LinkId, std::int64_t> rises(fabric_.links() + 1);
  for (const Region& region : regions_) {
    for (const auto& [pattern, links, share] : region.spans) {
      if (accounts_[pattern] != account) continue;
      const std::int64_t bytes = std::llround(moved[pattern].value * share);
      rises[links.first] += bytes;
      rises[links.first + links.count] -= bytes;
    }
  }
  IdVector<LinkId, float>& busy = busy_[account];
  busy.resize(fabric_.links());
  std::int64_t bytes = 0;
  for (const LinkId link : busy.ids()) {
    bytes += rises[link];
    if (bytes > 0) busy[link] += static_cast<float>(static_cast<double>(bytes) / health.least_rate({link, 1}).value);
  }
}

void LinkMeter::add_series(const Team& team, StepTime end, LinkUse& use) {
  int shift = TimeBins::shift_for(end);
  for (const Region& region : regions_) shift = std::max(shift, region.bins.shift());
  shift = std::ranges::max(team.gather(std::vector{shift}));
  const Picoseconds width{std::int64_t{1} << shift};
  use.bin = width;

  // Seconds are summed as whole multiples of this unit, of which 64 bits hold 2^15 full bins.
  const double unit = std::ldexp(use.bin.count(), -48);
  const std::size_t entries = (tiers_.size() + watched_.size()) * TimeBins::count;
  std::vector<std::int64_t> own(entries);
  for (Region& region : regions_) {
    region.bins.widen_to(shift);
    for (std::size_t series = 0; series < region.bins.series().size(); ++series) {
      std::size_t entry = series * TimeBins::count;
      for (const double seconds : region.bins.series()[series]) own[entry++] += std::llround(seconds / unit);
    }
  }
  std::vector<std::int64_t> sums = team.gather(std::move(own));
  for (std::size_t entry = entries; entry < sums.size(); ++entry) sums[entry % entries] += sums[entry];

  for (std::size_t series = 0; series < tiers_.size() + watched_.size(); ++series) {
    const bool is_tier = series < tiers_.size();
    std::vector<double>& values = is_tier ? use.tiers[series].series : use.watched.emplace_back();
    for (StepTime start{}; start < end; start += width) {
      const Seconds busy{unit * static_cast<double>(sums[(series * TimeBins::count) + values.size()])};
      values.push_back(busy / std::min(width, end - start));
      if (is_tier) use.tiers[series].mean += busy / since_start(end);
    }
  }
}

void LinkMeter::add_busiest(const Team& team, Seconds duration, LinkUse& use) const {
  std::vector by_tier(tiers_.size(), Ranking(busiest_of_tier));
  std::vector by_account(busy_.size(), Ranking(1));
  for (const LinkId link : IdRange<LinkId>{{0}, fabric_.links()}) {
    BusyLink all{link, tier_of(fabric_, link), 0};
    for (std::size_t account = 0; account < busy_.size(); ++account) {
      if (busy_[account].empty() || busy_[account][link] == 0) continue;
      const double share = busy_[account][link] / duration.count();
      by_account[account].add({link, all.tier, share});
      all.use += share;
    }
    if (all.use > 0) by_tier[all.tier].add(all);
  }
  for (std::size_t tier = 0; tier < tiers_.size(); ++tier) use.tiers[tier].busiest = by_tier[tier].overall(team);
  for (const Ranking& ranking : by_account) {
    const std::vector<BusyLink> busiest = ranking.overall(team);
    use.by_account.push_back(busiest.empty() ? std::nullopt : std::optional(busiest.front()));
  }
}

}  // namespace lightcone
