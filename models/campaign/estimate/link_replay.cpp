#include "campaign/estimate/link_replay.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <limits>
#include <tuple>

namespace lightcone {
namespace {

constexpr double no_time = std::numeric_limits<double>::infinity();

/// Starts the channel's next use, of whichever pattern. Its last ended `now`, and in the healthy step at `healthy_end`.
void take_next_use(std::vector<LinkUser>& users, ChannelId channel, double now, StepTime healthy_end) {
  LinkUser* next = nullptr;
  for (LinkUser& user : users) {
    if (user.channel != channel || user.uses.empty()) continue;
    if (next == nullptr || user.uses.front().start < next->uses.front().start) next = &user;
  }
  if (next == nullptr || next->start < no_time) return;
  const Overlap::Busy& use = next->uses.front();
  next->start = std::max(now + Seconds(use.start - healthy_end).count(), since_start(use.start).count());
  next->left = use.bytes;
}

/// Max-min, for users in the order of their top rates. Returns when the next of them starts or ends.
double share_out(std::vector<LinkUser>& users, double room, double now) {
  double shares = 0;
  for (const LinkUser& user : users) shares += user.start <= now ? user.share : 0;
  double next = no_time;
  for (LinkUser& user : users) {
    if (user.start > now) {
      next = std::min(next, user.start);
      continue;
    }
    user.rate = std::min(user.top_rate, room / shares);
    room -= user.rate * user.share;
    shares -= user.share;
    next = std::min(next, now + (user.left / user.rate));
  }
  return next;
}

}  // namespace

void replay_link(std::vector<LinkUser>& users, double capacity) {
  std::ranges::sort(users, {}, [](const LinkUser& user) { return std::tuple(user.top_rate, user.pattern); });
  for (const LinkUser& user : users) take_next_use(users, user.channel, 0, {});
  boost::container::small_vector<std::pair<ChannelId, StepTime>, 8> ended;
  double now = 0;
  while (true) {
    const double next = share_out(users, capacity, now);
    if (!(next < no_time)) return;
    for (LinkUser& user : users) {
      if (user.start > now) continue;
      if (now + (user.left / user.rate) > next) {
        user.left = std::max(0.0, user.left - (user.rate * (next - now)));
        continue;
      }
      const auto [healthy_start, healthy_end, bytes, when] = user.uses.front();
      for (int sample = when.first; sample < when.first + when.count; ++sample) {
        user.busy_seconds[sample] += static_cast<float>(next - user.start);
        user.bytes[sample] += static_cast<float>(bytes);
      }
      user.uses = user.uses.subspan(1);
      user.start = no_time;
      ended.emplace_back(user.channel, healthy_end);
    }
    for (const auto& [channel, healthy_end] : ended) take_next_use(users, channel, next, healthy_end);
    ended.clear();
    now = next;
  }
}

}  // namespace lightcone
