#include "campaign/estimate/link_replay.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

namespace lightcone {
namespace {

constexpr double no_time = std::numeric_limits<double>::infinity();

void take_next_use(LinkUser& user, double earliest) {
  user.start = user.uses.empty() ? no_time : std::max(earliest, since_start(user.uses.front().start).count());
  user.left = user.uses.empty() ? 0 : user.uses.front().bytes;
  user.bytes += user.left;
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
  for (LinkUser& user : users) take_next_use(user, 0);
  double now = 0;
  for (double next = share_out(users, capacity, now); next < no_time; next = share_out(users, capacity, now)) {
    for (LinkUser& user : users) {
      if (user.start > now) continue;
      if (now + (user.left / user.rate) > next) {
        user.left = std::max(0.0, user.left - (user.rate * (next - now)));
        continue;
      }
      user.busy_seconds += next - user.start;
      const StepTime healthy_end = user.uses.front().end;
      user.uses = user.uses.subspan(1);
      take_next_use(user, user.uses.empty() ? 0 : next + Seconds(user.uses.front().start - healthy_end).count());
    }
    now = next;
  }
}

}  // namespace lightcone
