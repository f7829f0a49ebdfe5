// Takes each channel through its operations and their phases, under the packet model.

#include "packets/channel_runner.hpp"

#include <cmath>

namespace lightcone::packet {

ChannelRunner::ChannelRunner(const SharedState& shared, const NetworkTask& task, const NetworkOptions& options)
    : shared_(shared),
      task_(task),
      actors_(task.program, options),
      scale_up_(shared),
      channels_(task.program.channels().size()) {
  for (const ChannelId id : channels_.ids())
    channels_[id].accounts.resize(task.program.channels()[id].operations.size());
}

void ChannelRunner::begin_epoch(Context& context, const Router& router, StepTime end) {
  scale_up_.begin_epoch(context, router.health);
  actors_.begin_epoch(router, end);
  take_posts(context);
}

void ChannelRunner::handle(Context& context, const message::Delivered& delivered) {
  const Connection& connection = shared_.connections.of(delivered.pair);
  end_part(context, task_.program.channel_of(connection.pattern), context.now() - context.lookahead(),
           connection.latency);
}

void ChannelRunner::handle(Context& context, const message::EnterScaleUp& enter) {
  ChannelState& state = channels_[enter.channel];
  const Phase& phase = state.phases.front();
  for (const LinkSpan& span : shared_.connections[phase.pattern].scale_up) {
    scale_up_.enter(context, span, phase.all_bytes(), enter.channel, state.account());
    ++state.parts_left;
  }
  end_part(context, enter.channel, context.now(), {});
}

void ChannelRunner::handle(Context& context, const message::ScaleUpDue& due) {
  for (const ChannelId id : scale_up_.handle(context, due)) end_part(context, id, context.now(), {});
}

void ChannelRunner::handle(Context& context, message::Stop /*stop*/) {
  has_stopped_ = true;
  context.stop();
}

void ChannelRunner::take_posts(Context& context) {
  for (std::deque<ActorRunner::Post>& posts = actors_.posts(); !posts.empty(); posts.pop_front()) {
    const ActorRunner::Post& post = posts.front();
    ChannelState& state = channels_[post.channel];
    state.arrivals.add(post.use, 1, post.operation, post.at);
    state.accounts[post.operation] = post.account;
    if (!state.running) start_next_phase(context, post.channel);
  }
  if (task_.program.background().count > 0 && actors_.is_done())
    context.send(context.self(), std::max(actors_.end(), context.now()), message::Stop{});
}

/// Ends operations and starts phases, until a phase has something to wait for or no operation has all its posts.
void ChannelRunner::start_next_phase(Context& context, ChannelId id) {
  const Channel& channel = task_.program.channels()[id];
  ChannelState& state = channels_[id];
  while (state.parts_left == 0) {
    if (!state.phases.empty()) {
      start_phase(context, id);
      continue;
    }
    if (std::exchange(state.running, false)) {
      actors_.end_use(id, {state.arrivals.next_use(), state.arrivals.next().operation, state.started, state.free_at});
      state.arrivals.pop();
    }
    const Arrivals::Entry next = state.arrivals.next();
    if (next.posts < channel.posters.size()) return;
    state.running = true;
    state.phases = channel.operations[next.operation];
    state.started = state.free_at = std::max(state.free_at, next.latest);
  }
}

void ChannelRunner::start_phase(Context& context, ChannelId id) {
  ChannelState& state = channels_[id];
  const Phase& phase = state.phases.front();
  const RoutedPattern& pattern = shared_.connections[phase.pattern];
  const StepTime start = state.free_at;
  const std::uint32_t mtu = shared_.spec.mtu;
  const std::uint8_t priority = task_.program.channels()[id].priority;
  double weight = 0;
  std::int64_t handed_out = 0;
  for (PairId pair = pattern.first_pair; pair < pattern.end_pair; ++pair) {
    // The running sum is rounded, and not each queue pair's share, so that no byte is lost.
    weight += shared_.connections.pairs()[pair].weight;
    const std::int64_t bytes = std::llround(phase.all_bytes().value * weight) - handed_out;
    if (bytes == 0) continue;
    handed_out += bytes;
    const auto packets = static_cast<std::uint32_t>((bytes + mtu - 1) / mtu);
    const auto last_payload = static_cast<std::uint16_t>(((bytes - 1) % mtu) + 1);
    context.send(shared_.connections.of(pair).source, std::max(start, context.now() + context.lookahead()),
                 message::Send{pair, packets, last_payload, priority, state.account()});
    ++state.parts_left;
  }
  state.padding = handed_out - std::llround(phase.all_bytes().value * phase.payload_share * weight);
  if (!pattern.scale_up.empty()) {
    context.send(context.self(), std::max(start, context.now()), message::EnterScaleUp{id});
    ++state.parts_left;
  }
  state.free_at = after(start, phase.delay(pattern.latency));
  if (state.parts_left == 0) state.phases = state.phases.subspan(1);
}

void ChannelRunner::end_part(Context& context, ChannelId id, StepTime at, Seconds latency_paid) {
  ChannelState& state = channels_[id];
  const Phase& phase = state.phases.front();
  const Seconds delay = phase.delay(shared_.connections[phase.pattern].latency);
  state.free_at = std::max(state.free_at, after(at, std::max(delay - latency_paid, Seconds{})));
  if (--state.parts_left > 0) return;
  padding_ += state.padding;
  state.phases = state.phases.subspan(1);
  start_next_phase(context, id);
  take_posts(context);
}

}  // namespace lightcone::packet
