#include "campaign/estimate/overlap.hpp"

#include <algorithm>
#include <bit>

#include "lightcone/random.hpp"

namespace lightcone {

Overlap::Overlap(const Program& program, const Outcome& healthy)
    : answers_(std::min<std::size_t>(std::bit_ceil(16 * healthy.uses.size()), 1 << 15)) {
  auto history = std::make_shared<History>();
  std::vector<Busy> busy;
  for (const std::vector<Use>& uses : healthy.uses) {
    busy.clear();
    Picoseconds total{};
    for (const Use& use : uses) {
      busy.push_back({use.start, use.end});
      for (const Phase& phase : program.channels()[use.channel].operations[use.operation]) {
        busy.back().bytes += phase.all_bytes().value;
      }
      total += use.end - use.start;
    }
    history->busy.push_back(busy);
    history->hulls.push_back(busy.empty() ? Busy{} : Busy{busy.front().start, busy.back().end});
    auto& moments = history->moments.emplace_back();
    auto use = uses.begin();
    Picoseconds before{};
    for (std::size_t sample = 0; sample < samples && total > Picoseconds::zero(); ++sample) {
      const Picoseconds offset = total / (2 * std::ssize(moments)) * static_cast<std::int64_t>((2 * sample) + 1);
      for (; before + (use->end - use->start) <= offset; ++use) before += use->end - use->start;
      moments[sample] = use->start + (offset - before);
    }
  }
  history_ = std::move(history);
}

Overlap::Moments Overlap::busy_during(ChannelId channel, ChannelId rival) {
  Answer& answer = answers_[mix(channel.index, rival.index) & (answers_.size() - 1)];
  if (answer.channel == channel.index && answer.rival == rival.index) return answer.moments;
  Moments both;
  const std::array<StepTime, samples>& moments = history_->moments[channel];
  const Busy& hull = history_->hulls[rival];
  const std::span<const Busy> busy = history_->busy[rival.index];
  for (std::size_t sample = 0; sample < samples && rival != channel; ++sample) {
    if (moments[sample] < hull.start || moments[sample] >= hull.end) continue;
    both[sample] = std::ranges::upper_bound(busy, moments[sample], {}, &Busy::end)->start <= moments[sample];
  }
  answer = {channel.index, rival.index, both.to_ullong()};
  return both;
}

}  // namespace lightcone
