// Derives each pattern's busy intervals and samples from the recorded uses of the healthy step.

#include "step/estimate/healthy_overlap.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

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

/// Appends a number in as few bytes as it needs. Each has seven bits of it, and an eighth that says if more follow.
void put_number(std::uint64_t number, std::vector<std::uint8_t>& packed) {
  for (; number >= 128; number /= 128) packed.push_back(static_cast<std::uint8_t>(128 + (number % 128)));
  packed.push_back(static_cast<std::uint8_t>(number));
}

std::uint64_t take_number(std::span<const std::uint8_t>& packed) {
  std::uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const std::uint64_t byte = std::exchange(packed, packed.subspan(1)).front();
    number |= (byte % 128) << shift;
    if (byte < 128) return number;
  }
}

/// An interval is packed as the pause before it, its length, and the bits in which its bytes differ from the last
/// one's.
std::vector<std::uint8_t> pack(const std::vector<BusyInterval>& busy) {
  std::vector<std::uint8_t> packed;
  BusyInterval last{};
  for (const BusyInterval& interval : busy) {
    put_number((interval.start - last.end).count(), packed);
    put_number((interval.end - interval.start).count(), packed);
    put_number(std::bit_cast<std::uint64_t>(interval.bytes) ^ std::bit_cast<std::uint64_t>(last.bytes), packed);
    last = interval;
  }
  return packed;
}

std::vector<BusyInterval> unpack(std::span<const std::uint8_t> packed) {
  std::vector<BusyInterval> busy;
  for (BusyInterval next{}; !packed.empty(); busy.push_back(next)) {
    next.start = next.end + Picoseconds(take_number(packed));
    next.end = next.start + Picoseconds(take_number(packed));
    next.bytes = std::bit_cast<double>(std::bit_cast<std::uint64_t>(next.bytes) ^ take_number(packed));
  }
  busy.shrink_to_fit();
  return busy;
}

}  // namespace

HealthyOverlap::HealthyOverlap(const Program& program, const Outcome& healthy, const IdVector<PatternId, float>& floors)
    : cache_(std::min<std::size_t>(std::bit_ceil(cache_entries_per_pattern * program.patterns().size()),
                                   most_cache_entries)) {
  auto history = std::make_shared<History>();
  for (const ChannelId id : program.channels().ids()) {
    for (const std::vector<BusyInterval>& busy : busy_intervals_of(program.channels()[id], healthy.uses[id], floors)) {
      history->packed.push_back(pack(busy));
      double& bytes = history->bytes.emplace_back();
      for (const BusyInterval& interval : busy) bytes += interval.bytes;
    }
  }
  history->timelines.resize(history->bytes.size());
  history_ = std::move(history);
}

const HealthyOverlap::Timeline& HealthyOverlap::timeline_of(PatternId pattern) const {
  return history_->timelines[pattern].get([&] {
    Timeline timeline{unpack(history_->packed[pattern.index]), {}};
    timeline.moments = take_samples(timeline.busy);
    return timeline;
  });
}

HealthyOverlap::SampleSet HealthyOverlap::busy_during(PatternId pattern, PatternId other) {
  CachedOverlap& cached = cache_[mix(pattern.index, other.index) & (cache_.size() - 1)];
  if (cached.pattern == pattern.index && cached.other == other.index) return cached.moments;
  SampleSet both;
  const std::array<StepTime, samples>& moments = timeline_of(pattern).moments;
  const std::span<const BusyInterval> busy = intervals_of(other);
  for (std::size_t sample = 0; sample < samples && other != pattern && !busy.empty(); ++sample) {
    if (moments[sample] < busy.front().start || moments[sample] >= busy.back().end) continue;
    both[sample] = std::ranges::upper_bound(busy, moments[sample], {}, &BusyInterval::end)->start <= moments[sample];
  }
  cached = {pattern.index, other.index, both.to_ullong()};
  return both;
}

}  // namespace lightcone
