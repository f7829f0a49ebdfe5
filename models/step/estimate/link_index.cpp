// Builds the index from links to transfer groups, and edits it when groups take new routes.

#include "step/estimate/link_index.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lightcone/prefetch.hpp"

namespace lightcone {
namespace {

// A `LatencySum` counts in integers. These give its units in one second, and in a weight of 1.
constexpr double ticks_per_second = 1e11;
constexpr double weight_units = 1e4;

/// Returns the bytes that a transfer of weight 1 of each pattern sends in the whole training step.
IdVector<PatternId, Bytes> bytes_by_pattern(const Program& program, const Outcome& healthy) {
  IdVector<PatternId, Bytes> bytes(program.patterns().size());
  for (const ChannelId id : program.channels().ids()) {
    for (const Use& use : healthy.uses[id]) {
      for (const Phase& phase : program.channels()[id].operations[use.operation])
        bytes[phase.pattern] += phase.all_bytes();
    }
  }
  return bytes;
}

/// Returns the most that one GPU sends in a run of transfers, as a sum of weights.
double most_from_one_gpu(std::span<const Transfer> transfers) {
  double most = 0;
  double own = 0;
  for (std::size_t place = 0; place < transfers.size(); ++place) {
    own = transfers[place].weight + (place > 0 && transfers[place].from == transfers[place - 1].from ? own : 0);
    most = std::max(most, own);
  }
  return most;
}

}  // namespace

LinkIndex::Constant::Constant(const Program& program, const Fabric& fabric, const Outcome& healthy)
    : groups(program, fabric), light(groups.size()), upper(fabric.links()) {
  if (fabric.spec().routing == Routing::adaptive) return;
  const IdVector<PatternId, Bytes> bytes = bytes_by_pattern(program, healthy);
  const Bytes light_bytes = fabric.spec().tiers[0].payload_rate * healthy.duration * light_share;
  for (std::uint32_t group = 0; group < groups.size(); ++group) {
    light[group] = groups.mesh_of(group) == nullptr &&
                   bytes[groups.pattern_of(group)] * most_from_one_gpu(groups.transfers_of(group)) < light_bytes;
  }
  const Inventory& inventory = fabric.inventory();
  for (const LinkId link : IdRange<LinkId>{{0}, fabric.links()}) {
    upper[link.index] =
        !inventory.is_scale_up(link) && inventory.cables[inventory.cable_of(link)].lower.kind == End::network_switch;
  }
}

LinkIndex::LinkIndex(const Program& program, const Router& router, const Outcome& healthy, Affected& affected)
    : program_(&program),
      fabric_(&router.fabric),
      constant_(std::make_shared<Constant>(program, router.fabric, healthy)),
      latencies_(groups().size()),
      latency_sums_(program.patterns().size()),
      stale_(latencies_.size()) {
  std::vector<Entry> entries;
  std::vector<std::uint32_t> entry_bundles;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> unindexed;
  Lists<std::uint32_t> bundles;
  for (std::uint32_t group = 0; group < groups().size(); ++group) {
    const PatternId pattern = groups().pattern_of(group);
    affected.patterns.insert(pattern.index);
    new_bundles_.clear();
    for (const LinkSpan& span : route(group, router).spans) {
      const std::uint32_t bundle = bundle_of(span.links.first, *fabric_).first.index;
      if (new_bundles_.empty() || new_bundles_.back() != bundle) new_bundles_.push_back(bundle);
      affected.bundles.insert(bundle);
      // Room that doubled would be the peak of a study's memory, so it follows from the groups so far.
      if (entries.size() == entries.capacity()) {
        const double expected = 1.5 * static_cast<double>(entries.size() + 1) * groups().size() / (group + 1);
        entries.reserve(std::min(static_cast<std::size_t>(expected), 16 * (entries.size() + 1)));
      }
      entries.push_back({group, pattern, span});
      entry_bundles.push_back(bundle);
    }
    bundles.push_back(new_bundles_);
    for (const std::uint32_t link : unindexed_links_) unindexed.emplace_back(link, group);
  }
  entries_ = SharedLists(fabric_->links(), std::move(entry_bundles), std::move(entries));
  bundles_ = SharedLists(bundles);
  light_transfers_ = LightTransfers(fabric_->links(), groups().size(), unindexed);
}

GroupLoad LinkIndex::route(std::uint32_t group, const Router& router) {
  GroupLoad load = load_of(group, groups(), *program_, router);
  latencies_[group] = static_cast<float>(load.latency.count());
  latency_sums_[groups().pattern_of(group)].add(latencies_[group], load.weight, 1);
  unindexed_links_.clear();
  if (!constant_->light[group] || load.meets_fault) return load;
  std::erase_if(load.spans, [&](const LinkSpan& span) {
    const bool upper = constant_->upper[span.links.first.index];
    if (upper) unindexed_links_.push_back(span.links.first.index);
    return upper;
  });
  return load;
}

/// A mesh does not mark all the dead links that it avoids, so it is also found by its healthy route.
void LinkIndex::touch(CableId cable) {
  for (const Direction direction : {Direction::up, Direction::down}) {
    const std::uint32_t bundle = bundle_of(fabric_->inventory().link(cable, direction), *fabric_).first.index;
    for (const Entry& entry : entries_[bundle]) stale_.insert(entry.group);
    for (const Entry& entry : entries_.unedited(bundle)) {
      if (groups().mesh_of(entry.group) != nullptr) stale_.insert(entry.group);
    }
    light_transfers_.find(bundle, stale_);
  }
}

void LinkIndex::touch(NodeId home) {
  for (const std::uint32_t group : groups().of_home(home)) stale_.insert(group);
}

std::size_t LinkIndex::reroute(const Router& router, Affected& affected) {
  light_transfers_.prune(stale_);
  std::size_t routed_spans = 0;
  stale_.drain([&](std::uint32_t group) {
    const PatternId pattern = groups().pattern_of(group);
    const float latency_before = latencies_[group];
    const GroupLoad load = route(group, router);
    latency_sums_[pattern].add(latency_before, load.weight, -1);
    update_longest(pattern);
    affected.patterns.insert(pattern.index);
    light_transfers_.record(group, unindexed_links_);
    replace_entries(group, load.spans, affected);
    routed_spans += load.routed_spans;
  });
  entries_.finish_edits();
  return routed_spans;
}

void LinkIndex::update_longest(PatternId pattern) {
  LatencySum& sum = latency_sums_[pattern];
  if (sum.at_longest > 0) return;
  const auto first = latencies_.begin() + groups().first_of(pattern);
  const auto last = latencies_.begin() + groups().first_of(pattern + 1);
  sum.longest = *std::max_element(first, last);
  sum.at_longest = static_cast<int>(std::count(first, last, sum.longest));
}

void LinkIndex::replace_entries(std::uint32_t group, std::span<const LinkSpan> now, Affected& affected) {
  const PatternId pattern = groups().pattern_of(group);
  const auto same = [](const Entry& a, const Entry& b) {
    return a.span.links == b.span.links && a.span.share == b.span.share;
  };
  // The bundles lie far apart in memory, so all are fetched before any is read.
  for (const std::uint32_t bundle : bundles_[group]) prefetch(entries_[bundle].data());
  for (const LinkSpan& span : now) prefetch(entries_[span.links.first.index].data());
  new_bundles_.clear();
  for (std::span<const std::uint32_t> before = bundles_[group]; !before.empty() || !now.empty();) {
    const IdRange<LinkId> next = now.empty() ? IdRange<LinkId>{{UINT32_MAX}} : bundle_of(now[0].links.first, *fabric_);
    const std::uint32_t bundle = before.empty() ? next.first.index : std::min(before[0], next.first.index);
    if (!before.empty() && before[0] == bundle) before = before.subspan(1);
    new_entries_.clear();
    for (; bundle == next.first.index && !now.empty() && next.contains(now[0].links.first); now = now.subspan(1))
      new_entries_.push_back({group, pattern, now[0]});
    if (!new_entries_.empty()) new_bundles_.push_back(bundle);

    const std::span<const Entry> old = std::ranges::equal_range(entries_[bundle], group, {}, &Entry::group);
    if (std::ranges::equal(old, new_entries_, same)) continue;
    if (!old.empty()) affected.vacated.emplace_back(pattern, bundle);
    affected.bundles.insert(bundle);
    entries_.replace_soon(bundle, old, new_entries_);
  }
  if (!std::ranges::equal(bundles_[group], new_bundles_)) bundles_.replace(group, bundles_[group], new_bundles_);
}

void LinkIndex::find_bundles(PatternId pattern, IndexSet& bundles) const {
  for (std::uint32_t group = groups().first_of(pattern); group < groups().first_of(pattern + 1); ++group) {
    for (const std::uint32_t bundle : bundles_[group]) bundles.insert(bundle);
  }
}

Seconds LinkIndex::latency_of(PatternId pattern) const {
  const LatencySum& sum = latency_sums_[pattern];
  if (!program_->patterns()[pattern].pipelined) return Seconds{sum.longest};
  return Seconds{sum.lost > 0 ? std::numeric_limits<double>::infinity()
                              : static_cast<double>(sum.latency) / static_cast<double>(sum.weight) / ticks_per_second};
}

void LinkIndex::LatencySum::add(float seconds, double own_weight, int times) {
  const std::int64_t units = times * std::llround(own_weight * weight_units);
  weight += units;
  if (seconds > longest) {
    longest = seconds;
    at_longest = 0;
  }
  at_longest += seconds == longest ? times : 0;
  lost += std::isinf(seconds) ? times : 0;
  if (!std::isinf(seconds)) latency += static_cast<__int128>(units) * std::llround(seconds * ticks_per_second);
}

}  // namespace lightcone
