#include "network/link_meter.hpp"

#include <cmath>
#include <map>
#include <set>
#include <tuple>

namespace lightcone {
namespace {

std::vector<TierUse> tiers_of(const Fabric& fabric) {
  const Inventory& inventory = fabric.inventory();
  std::vector<TierUse> tiers(fabric.topology().facts().cable_tiers.size());
  for (std::size_t tier = 0; tier < tiers.size(); ++tier) tiers[tier].name = fabric.spec().tiers[tier].name;
  for (const CableId cable : inventory.cables.ids()) {
    if (!inventory.scale_up_cables.contains(cable)) tiers[inventory.cables[cable].position.tier].links += 2;
  }
  tiers.push_back({"scale-up", 2 * fabric.cluster().gpus()});
  return tiers;
}

/// A pattern's account is that of the posts whose operations use it.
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

/// The busiest few of the links offered. Of equals, the lowest tier comes first, and then the lowest number.
class Ranking {
 public:
  explicit Ranking(std::size_t places) : places_(places) {}

  void offer(const BusyLink& link) {
    if (link.use == 0 || (links_.size() == places_ && key(link) > key(links_.back()))) return;
    links_.insert(std::ranges::upper_bound(links_, key(link), {}, key), link);
    if (links_.size() > places_) links_.pop_back();
  }

  /// Of all ranks' offers. Collective.
  std::vector<BusyLink> overall(const Team& team) const {
    Ranking all(places_);
    for (const BusyLink& link : team.gather(links_)) all.offer(link);
    return all.links_;
  }

 private:
  static std::tuple<double, std::uint32_t, LinkId> key(const BusyLink& link) {
    return {-link.use, link.tier, link.link};
  }

  std::size_t places_;
  std::vector<BusyLink> links_;
};

}  // namespace

LinkMeter::LinkMeter(const Layout& layout, const Fabric& fabric, std::vector<LinkId> watched)
    : fabric_(fabric),
      tiers_(tiers_of(fabric)),
      watched_(std::move(watched)),
      accounts_(accounts_of(layout.program)),
      tallies_(accounts_.size()),
      regions_(fabric.inventory().regions),
      busy_(layout.program.accounts()) {}

void LinkMeter::weigh(PatternId pattern, const Load& load, const Health& health) {
  std::vector<double> factors(tiers_.size() + watched_.size());
  for (const auto& [links, share] : load.spans) {
    const std::uint32_t tier = tier_of(fabric_, links.first);
    factors[tier] += share * links.count / (tiers_[tier].links * fabric_.payload_rate(links.first).value);
    for (std::size_t place = 0; place < watched_.size(); ++place) {
      if (links.contains(watched_[place]))
        factors[tiers_.size() + place] += share / health.least_rate({watched_[place], 1}).value;
    }
  }
  tallies_[pattern].weights.clear();
  for (std::uint32_t series = 0; series < factors.size(); ++series) {
    if (factors[series] > 0) tallies_[pattern].weights.push_back({series, factors[series]});
  }
}

void LinkMeter::keep(RegionId region, const std::vector<Epoch::Piece>& pieces) {
  std::vector<Piece>& kept = regions_[region].pieces;
  kept.clear();
  kept.reserve(pieces.size());
  for (const Epoch::Piece& piece : pieces)
    kept.push_back({piece.pattern, piece.span.links, static_cast<float>(piece.span.share)});
}

void LinkMeter::end_epoch(const Team& team, const Health& health) {
  struct Moved {
    PatternId pattern;
    Bytes bytes;
  };
  std::vector<Moved> owned;
  for (const PatternId pattern : tallies_.ids()) {
    if (Bytes& bytes = tallies_[pattern].moved; bytes.value > 0) owned.push_back({pattern, std::exchange(bytes, {})});
  }
  IdVector<PatternId, Bytes> moved(tallies_.size());
  std::set<std::uint8_t> accounts;
  for (const auto& [pattern, bytes] : team.gather(std::move(owned))) {
    moved[pattern] = bytes;
    accounts.insert(accounts_[pattern]);
  }
  for (const std::uint8_t account : accounts) lay(account, moved, health);
}

LinkUse LinkMeter::finish(const Team& team, StepTime end) {
  end = std::max(end, StepTime{Picoseconds{1}});
  LinkUse use{.tiers = tiers_};
  add_series(team, end, use);
  add_busiest(team, since_start(end), use);
  if (fabric_.cluster().scale_up_gpus == 1) use.tiers.pop_back();
  return use;
}

/// A piece may span many links, so it is noted only as a rise at its first and a fall after its last.
void LinkMeter::lay(std::uint8_t account, const IdVector<PatternId, Bytes>& moved, const Health& health) {
  IdVector<LinkId, std::int64_t> rises(fabric_.links() + 1);
  for (const Region& region : regions_) {
    for (const auto& [pattern, links, share] : region.pieces) {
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

  const double unit = std::ldexp(use.bin.count(), -48);  // seconds; 64 bits then hold 2^15 full bins
  const std::size_t cells = (tiers_.size() + watched_.size()) * TimeBins::count;
  std::vector<std::int64_t> own(cells);
  for (Region& region : regions_) {
    region.bins.widen_to(shift);
    for (std::size_t series = 0; series < region.bins.series().size(); ++series) {
      std::size_t cell = series * TimeBins::count;
      for (const double seconds : region.bins.series()[series]) own[cell++] += std::llround(seconds / unit);
    }
  }
  std::vector<std::int64_t> sums = team.gather(std::move(own));
  for (std::size_t cell = cells; cell < sums.size(); ++cell) sums[cell % cells] += sums[cell];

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
      by_account[account].offer({link, all.tier, share});
      all.use += share;
    }
    if (all.use > 0) by_tier[all.tier].offer(all);
  }
  for (std::size_t tier = 0; tier < tiers_.size(); ++tier) use.tiers[tier].busiest = by_tier[tier].overall(team);
  for (const Ranking& ranking : by_account) {
    const std::vector<BusyLink> busiest = ranking.overall(team);
    use.by_account.push_back(busiest.empty() ? std::nullopt : std::optional(busiest.front()));
  }
}

}  // namespace lightcone
