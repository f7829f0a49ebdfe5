#include "campaign/estimate/overlap.hpp"

#include <algorithm>
#include <bit>

#include "lightcone/random.hpp"

namespace lightcone {

namespace {

using Busy = Overlap::Busy;

// The size of the cache, which is a power of two.
constexpr std::size_t answers_a_pattern = 16;
constexpr std::size_t most_answers = 1 << 15;

/// When each of a channel's patterns ran. The phases of an operation share its time as they would with the fabric to
/// themselves, and those of one pattern that follow one another are one stretch.
std::vector<std::vector<Busy>> stretches_of(const Channel& channel, const std::vector<Use>& uses,
                                            const IdVector<PatternId, float>& floors) {
  const auto weight = [&](const Phase& phase) { return phase.all_bytes().value * floors[phase.pattern]; };
  std::vector<std::vector<Busy>> stretches(channel.patterns.count);
  for (const Use& use : uses) {
    const Schedule& schedule = channel.operations[use.operation];
    double whole = 0;
    for (const Phase& phase : schedule) whole += weight(phase);
    StepTime clock = use.start;
    for (const Phase& phase : schedule) {
      if (weight(phase) == 0) continue;
      std::vector<Busy>& own = stretches[phase.pattern - channel.patterns.first];
      if (own.empty() || own.back().end != clock || clock == use.start) own.push_back({clock, clock});
      own.back().end = clock = std::min(use.end, after(clock, Seconds(use.end - use.start) * weight(phase) / whole));
      own.back().bytes += phase.all_bytes().value;
    }
  }
  return stretches;
}

std::array<StepTime, samples> take_samples(std::vector<Busy>& busy) {
  Picoseconds total{};
  for (const Busy& stretch : busy) total += stretch.end - stretch.start;
  std::array<StepTime, samples> moments{};
  auto stretch = busy.begin();
  Picoseconds before{};
  for (std::size_t sample = 0; sample < moments.size() && total > Picoseconds::zero(); ++sample) {
    const Picoseconds offset = total / (2 * std::ssize(moments)) * static_cast<std::int64_t>((2 * sample) + 1);
    for (; before + (stretch->end - stretch->start) <= offset; ++stretch) before += stretch->end - stretch->start;
    moments[sample] = stretch->start + (offset - before);
  }
  double passed = 0;
  for (Busy& each : busy) {
    const double length = Seconds(each.end - each.start) / std::max(total, Picoseconds{1}) * samples;
    each.when = SampleRange::between(passed, passed + length);
    passed += length;
  }
  return moments;
}

}  // namespace

Overlap::Overlap(const Program& program, const Outcome& healthy, const IdVector<PatternId, float>& floors)
    : answers_(std::min<std::size_t>(std::bit_ceil(answers_a_pattern * program.patterns().size()), most_answers)) {
  auto history = std::make_shared<History>();
  for (const ChannelId id : program.channels().ids()) {
    for (std::vector<Busy>& busy : stretches_of(program.channels()[id], healthy.uses[id], floors)) {
      history->moments.push_back(take_samples(busy));
      history->busy.push_back(busy);
      history->hulls.push_back(busy.empty() ? Busy{} : Busy{busy.front().start, busy.back().end});
    }
  }
  history_ = std::move(history);
}

Overlap::Moments Overlap::busy_during(PatternId pattern, PatternId rival) {
  Answer& answer = answers_[mix(pattern.index, rival.index) & (answers_.size() - 1)];
  if (answer.pattern == pattern.index && answer.rival == rival.index) return answer.moments;
  Moments both;
  const std::array<StepTime, samples>& moments = history_->moments[pattern];
  const Busy& hull = history_->hulls[rival];
  const std::span<const Busy> busy = history_->busy[rival.index];
  for (std::size_t sample = 0; sample < samples && rival != pattern; ++sample) {
    if (moments[sample] < hull.start || moments[sample] >= hull.end) continue;
    both[sample] = std::ranges::upper_bound(busy, moments[sample], {}, &Busy::end)->start <= moments[sample];
  }
  answer = {pattern.index, rival.index, both.to_ullong()};
  return both;
}

}  // namespace lightcone
