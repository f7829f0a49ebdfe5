// Derives each pattern's busy intervals and samples from the recorded uses of the healthy step.

#include "step/estimate/healthy_overlap.hpp"

#include <algorithm>
#include <bit>

#include "lightcone/random.hpp"

namespace lightcone {

namespace {

using BusyInterval = HealthyOverlap::BusyInterval;

// These set the size of the cache, which must be a power of two.
constexpr std::size_t cache_entries_per_pattern = 16;
constexpr std::size_t most_cache_entries = 1 << 15;

/// Returns when each of a channel's patterns ran. Only whole operations were recorded, so an operation's time is
/// divided among its phases in proportion to their uncontended times. Consecutive phases of one pattern form one
/// interval.
std::vector<std::vector<BusyInterval>> busy_intervals_of(const Channel& channel, std::span<const Use> uses,
                                                         const IdVector<PatternId, float>& floors) {
  const auto weight = [&](const Phase& phase) { return phase.all_bytes().value * floors[phase.pattern]; };
  std::vector<std::vector<BusyInterval>> intervals(channel.patterns.count);
  for (const Use& use : uses) {
    const Schedule& schedule = channel.operations[use.operation];
    double whole = 0;
    for (const Phase& phase : schedule) whole += weight(phase);
    StepTime clock = use.start;
    for (const Phase& phase : schedule) {
      if (weight(phase) == 0) continue;
      std::vector<BusyInterval>& own = intervals[phase.pattern - channel.patterns.first];
      if (own.empty() || own.back().end != clock || clock == use.start) own.push_back({clock, clock});
      own.back().end = clock = std::min(use.end, after(clock, Seconds(use.end - use.start) * weight(phase) / whole));
      own.back().bytes += phase.all_bytes().value;
    }
  }
  return intervals;
}

/// Returns the times of a pattern's samples, which are the midpoints of equal parts of its busy time. Also sets the
/// `sample_range` of each interval.
std::array<StepTime, samples> take_samples(std::vector<BusyInterval>& busy) {
  Picoseconds total{};
  for (const BusyInterval& interval : busy) total += interval.end - interval.start;
  std::array<StepTime, samples> moments{};
  auto interval = busy.begin();
  Picoseconds before{};
  for (std::size_t sample = 0; sample < moments.size() && total > Picoseconds::zero(); ++sample) {
    const Picoseconds offset = total / (2 * std::ssize(moments)) * static_cast<std::int64_t>((2 * sample) + 1);
    for (; before + (interval->end - interval->start) <= offset; ++interval) before += interval->end - interval->start;
    moments[sample] = interval->start + (offset - before);
  }
  double passed = 0;
  for (BusyInterval& each : busy) {
    const double length = Seconds(each.end - each.start) / std::max(total, Picoseconds{1}) * samples;
    each.sample_range = SampleRange::between(passed, passed + length);
    passed += length;
  }
  return moments;
}

}  // namespace

HealthyOverlap::HealthyOverlap(const Program& program, const Outcome& healthy, const IdVector<PatternId, float>& floors)
    : cache_(std::min<std::size_t>(std::bit_ceil(cache_entries_per_pattern * program.patterns().size()),
                                   most_cache_entries)) {
  auto history = std::make_shared<History>();
  for (const ChannelId id : program.channels().ids()) {
    for (std::vector<BusyInterval>& busy : busy_intervals_of(program.channels()[id], healthy.uses[id], floors)) {
      history->moments.push_back(take_samples(busy));
      history->busy.push_back(busy);
      history->extents.push_back(busy.empty() ? BusyInterval{} : BusyInterval{busy.front().start, busy.back().end});
    }
  }
  history_ = std::move(history);
}

HealthyOverlap::SampleSet HealthyOverlap::busy_during(PatternId pattern, PatternId other) {
  CachedOverlap& cached = cache_[mix(pattern.index, other.index) & (cache_.size() - 1)];
  if (cached.pattern == pattern.index && cached.other == other.index) return cached.moments;
  SampleSet both;
  const std::array<StepTime, samples>& moments = history_->moments[pattern];
  const BusyInterval& extent = history_->extents[other];
  const std::span<const BusyInterval> busy = history_->busy[other.index];
  for (std::size_t sample = 0; sample < samples && other != pattern; ++sample) {
    if (moments[sample] < extent.start || moments[sample] >= extent.end) continue;
    both[sample] = std::ranges::upper_bound(busy, moments[sample], {}, &BusyInterval::end)->start <= moments[sample];
  }
  cached = {pattern.index, other.index, both.to_ullong()};
  return both;
}

}  // namespace lightcone
