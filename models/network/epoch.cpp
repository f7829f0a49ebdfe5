#include "network/epoch.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lightcone {
namespace {

struct Follower {
  ChannelId channel;
  RegionId region;

  friend auto operator<=>(const Follower&, const Follower&) = default;
};

/// A phase that crosses regions.
struct Crossing {
  double seconds;
  double bytes;

  friend auto operator<=>(const Crossing&, const Crossing&) = default;
};

/// What routing one region's channels gives.
struct Routed {
  std::vector<Epoch::Piece> own_pieces;
  std::vector<Epoch::Piece> other_pieces;
  std::vector<Follower> followers;
  std::vector<Crossing> crossings;
};

double total_weight(const Pattern& pattern) {
  double weight = pattern.mesh_pairs();
  for (const Transfer& transfer : pattern.transfers) weight += transfer.weight;
  return weight;
}

/// Joins neighbouring spans that carry the same, such as those of a node's NICs, where they are of one region and tier.
void join_spans(std::vector<LinkSpan>& spans, const Inventory& inventory) {
  const auto continues = [&](const LinkSpan& last, const LinkSpan& next) {
    const LinkId link = next.links.first;
    if (last.links.first + last.links.count != link || last.share != next.share) return false;
    if (inventory.is_scale_up(link) || inventory.cable_of(link).index == 0) return false;
    const Cable& before = inventory.cables[inventory.cable_of(last.links.first)];
    const Cable& cable = inventory.cables[inventory.cable_of(link)];
    return before.region == cable.region && before.position.tier == cable.position.tier;
  };
  std::size_t kept = 0;
  for (const LinkSpan& span : spans) {
    if (kept > 0 && continues(spans[kept - 1], span)) {
      spans[kept - 1].links.count += span.links.count;
    } else {
      spans[kept++] = span;
    }
  }
  spans.resize(kept);
}

void route_channel(const Layout& layout, const Router& router, ChannelId id, const Epoch::LoadObserver& observe,
                   IdVector<PatternId, Epoch::Summary>& summaries, Routed& routed) {
  const Channel& channel = layout.program.channels()[id];
  const RegionId owner = layout.channels.region_of(id);
  std::vector<RegionId> others;
  for (const PatternId pattern : channel.patterns) {
    Load load = route_pattern(layout.program, pattern, router);
    join_spans(load.spans, router.fabric.inventory());
    observe(pattern, load);
    summaries[pattern] = {load.rate, load.latency};
    for (const LinkSpan& span : load.spans) {
      const RegionId region = router.fabric.region_of(span.links.first);
      (region == owner ? routed.own_pieces : routed.other_pieces).push_back({region, pattern, span, load.rate});
      summaries[pattern].leaves_region |= region != owner;
      if (region != owner && (others.empty() || others.back() != region)) others.push_back(region);
    }
  }
  const auto is_remote = [&](ActorId actor) { return layout.actors.region_of(actor) != owner; };
  if (others.empty() && std::ranges::none_of(channel.posters, is_remote) &&
      std::ranges::none_of(channel.waiters, is_remote, &Channel::Seat::actor)) {
    return;
  }

  others.push_back(owner);
  std::ranges::sort(others);
  others.erase(std::unique(others.begin(), others.end()), others.end());
  for (const RegionId region : others) routed.followers.push_back({id, region});
  std::vector<double> weights;
  for (const PatternId pattern : channel.patterns) weights.push_back(total_weight(layout.program.patterns()[pattern]));
  for (const Schedule& schedule : channel.operations) {
    for (const Phase& phase : schedule) {
      const Epoch::Summary& load = summaries[phase.pattern];
      if (load.rate.value == 0) continue;
      const double transfers = weights[phase.pattern - channel.patterns.first];
      routed.crossings.push_back({uncontended_time(phase, load.rate, load.latency).count(),
                                  phase.all_bytes().value * transfers * channel.uses / size32(channel.operations)});
    }
  }
}

/// 1% for a large program. A small one has few windows whatever its delay, so it gets down to a thirtieth of that.
double share_of_median(const Program& program) {
  constexpr double large = 200'000;
  double operations = 0;
  for (const Channel& channel : program.channels()) operations += channel.uses;
  return 0.01 * std::clamp(operations / large, 1.0 / 30, 1.0);
}

/// A share of the byte-weighted median duration of what crosses regions, and at most a share of the shortest.
Seconds choose_delay(std::vector<Crossing> crossings, double of_median, double of_shortest) {
  if (crossings.empty()) return Seconds{0};
  std::ranges::sort(crossings);
  double half = 0;
  for (const Crossing& crossing : crossings) half += crossing.bytes / 2;
  const auto median = std::find_if(crossings.begin(), crossings.end() - 1,
                                   [&](const Crossing& crossing) { return (half -= crossing.bytes) <= 0; });
  return Seconds{std::min(median->seconds * of_median, crossings.front().seconds * of_shortest)};
}

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

Epoch::Epoch(const Team& team, const Layout& layout, const Router& router, StepTime end, double delay_share,
             const LoadObserver& observe)
    : end_(end),
      summaries_(layout.program.patterns().size()),
      first_audience_(layout.program.channels().size() + 1),
      pieces_(router.fabric.inventory().regions) {
  const RegionId first = layout.partition.first_process();
  std::vector<Routed> routed(layout.partition.end_process() - first);
  team.parallel(routed.size(), [&](std::size_t index) {
    for (const ChannelId id : layout.channels.in(first + index))
      route_channel(layout, router, id, observe, summaries_, routed[index]);
    pieces_[first + index] = std::move(routed[index].own_pieces);
  });

  std::vector<std::vector<Piece>> outgoing(team.size());
  Routed all;
  for (Routed& region : routed) {
    for (const Piece& piece : std::exchange(region.other_pieces, {})) {
      const int rank = layout.partition.rank_of(piece.region);
      (rank == team.rank() ? pieces_[piece.region] : outgoing[rank]).push_back(piece);
    }
    append(all.followers, region.followers);
    append(all.crossings, region.crossings);
  }
  for (const Piece& piece : team.exchange(outgoing)) pieces_[piece.region].push_back(piece);

  all.followers = team.gather(std::move(all.followers));
  std::ranges::sort(all.followers);
  for (const auto& [channel, region] : all.followers) {
    ++first_audience_[channel + 1];
    audiences_.push_back(region);
  }
  std::partial_sum(first_audience_.begin(), first_audience_.end(), first_audience_.begin());

  // With nothing between regions any delay would do, and a long one makes few windows.
  constexpr Seconds longest_delay = std::chrono::hours(1);
  const Seconds chosen =
      choose_delay(team.gather(std::move(all.crossings)), share_of_median(layout.program), delay_share);
  const Seconds delay = router.fabric.spec().feedback_delay.value_or(audiences_.empty() ? longest_delay : chosen);
  feedback_delay_ = std::max(Picoseconds{1}, to_ticks<Picoseconds>(std::min(delay, longest_delay)));
}

/// A pattern's pieces came together from its owner, and in order.
std::vector<Epoch::Piece> Epoch::take_pieces(RegionId region) {
  const std::vector<Piece> pieces = std::move(pieces_[region]);
  std::vector<std::span<const Piece>> runs;
  for (auto first = pieces.begin(); first != pieces.end(); first += std::ssize(runs.back())) {
    const auto is_another = [&](const Piece& piece) { return piece.pattern != first->pattern; };
    runs.emplace_back(first, std::find_if(first, pieces.end(), is_another));
  }
  std::ranges::sort(runs, {}, [](std::span<const Piece> run) { return run.front().pattern; });
  std::vector<Piece> sorted;
  sorted.reserve(pieces.size());
  for (const std::span<const Piece> run : runs) sorted.insert(sorted.end(), run.begin(), run.end());
  return sorted;
}

}  // namespace lightcone
