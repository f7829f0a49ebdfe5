#include "packets/scale_up_ports.hpp"

namespace lightcone::packet {

ScaleUpPorts::ScaleUpPorts(const Stage& stage)
    : stage_(stage),
      ids_{stage.map.fabric().inventory().scale_up_link({0}, Direction::up), 2 * stage.map.fabric().cluster().gpus()},
      links_(ids_.count) {}

Rate ScaleUpPorts::Link::rate_each() const {
  double transfers = 0;
  for (const User& user : users) transfers += user.transfers;
  return rate / transfers;
}

void ScaleUpPorts::begin_epoch(Context& context, const Health& health) {
  for (const LinkId id : ids_) {
    progress(context, id);
    const bool alive = health.speed(stage_.map.fabric().inventory().gpu_of(id)) > 0;
    link(id).rate = alive ? health.least_rate({id, 1}) : Rate{};
    set_alarm(context, id);
  }
}

void ScaleUpPorts::enter(Context& context, const LinkSpan& span, Bytes bytes, ChannelId channel, std::uint8_t account) {
  progress(context, span.links.first);
  link(span.links.first).users.push_back({channel, account, span.share, bytes});
  set_alarm(context, span.links.first);
}

std::vector<ChannelId> ScaleUpPorts::handle(Context& context, const message::ScaleUpDue& due) {
  Link& here = link(due.link);
  if (here.due != context.now()) return {};
  progress(context, due.link);
  const Bytes least = std::ranges::min(here.users, {}, &User::left).left;
  std::vector<ChannelId> done;
  std::erase_if(here.users, [&](const User& user) {
    if (user.left == least) done.push_back(user.channel);
    return user.left == least;
  });
  set_alarm(context, due.link);
  return done;
}

std::optional<LinkId> ScaleUpPorts::stuck() const {
  for (const LinkId id : ids_) {
    if (const Link& one = links_[id - ids_.first]; !one.users.empty() && one.rate.value == 0) return id;
  }
  return std::nullopt;
}

void ScaleUpPorts::progress(const Context& context, LinkId id) {
  Link& here = link(id);
  const StepTime from = std::exchange(here.as_of, context.now());
  if (here.users.empty() || here.rate.value == 0) return;
  const Rate each = here.rate_each();
  for (User& user : here.users) {
    user.left.value = std::max(0.0, user.left.value - (each * Seconds(context.now() - from)).value);
    if (stage_.recorder != nullptr)
      stage_.recorder->use(context, id, from, context.now(), user.account, each * user.transfers / here.rate);
  }
}

void ScaleUpPorts::set_alarm(Context& context, LinkId id) {
  Link& here = link(id);
  here.due = never<Picoseconds>;
  if (here.users.empty() || here.rate.value == 0) return;
  here.due = after(context.now(), std::ranges::min(here.users, {}, &User::left).left / here.rate_each());
  context.send(context.self(), here.due, message::ScaleUpDue{id});
}

}  // namespace lightcone::packet
