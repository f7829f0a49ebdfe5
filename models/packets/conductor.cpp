#include "packets/conductor.hpp"

#include <cmath>

namespace lightcone::packet {

Conductor::Conductor(const Stage& stage, const NetworkTask& task, const FlowOptions& options)
    : stage_(stage),
      task_(task),
      cast_(task.program, task.background, options),
      scale_up_(stage),
      states_(task.program.channels().size()) {
  for (const ChannelId id : states_.ids()) states_[id].accounts.resize(task.program.channels()[id].operations.size());
}

void Conductor::begin_epoch(Context& context, const Router& router, StepTime end) {
  scale_up_.begin_epoch(context, router.health);
  cast_.begin_epoch(router, end);
  take_posts(context);
}

void Conductor::handle(Context& context, const message::Delivered& delivered) {
  const Connection& connection = stage_.connections.of(delivered.pair);
  end_part(context, task_.program.channel_of(connection.pattern), context.now() - context.lookahead(),
           connection.latency);
}

void Conductor::handle(Context& context, const message::EnterScaleUp& enter) {
  State& state = states_[enter.channel];
  const Phase& phase = state.phases.front();
  for (const LinkSpan& span : stage_.connections[phase.pattern].scale_up) {
    scale_up_.enter(context, span, phase.all_bytes(), enter.channel, state.account());
    ++state.parts_left;
  }
  end_part(context, enter.channel, context.now(), {});
}

void Conductor::handle(Context& context, const message::ScaleUpDue& due) {
  for (const ChannelId id : scale_up_.handle(context, due)) end_part(context, id, context.now(), {});
}

void Conductor::handle(Context& context, message::Stop /*stop*/) {
  has_stopped_ = true;
  context.stop();
}

void Conductor::take_posts(Context& context) {
  for (std::deque<Cast::Post>& posts = cast_.posts(); !posts.empty(); posts.pop_front()) {
    const Cast::Post& post = posts.front();
    State& state = states_[post.channel];
    state.arrivals.add(post.use, 1, post.operation, post.at);
    state.accounts[post.operation] = post.account;
    if (!state.running) advance(context, post.channel);
  }
  if (task_.background > 0 && cast_.is_done())
    context.send(context.self(), std::max(cast_.end(), context.now()), message::Stop{});
}

/// Goes on until a phase has something to wait for, or no operation is ready.
void Conductor::advance(Context& context, ChannelId id) {
  const Channel& channel = task_.program.channels()[id];
  State& state = states_[id];
  while (state.parts_left == 0) {
    if (!state.phases.empty()) {
      launch(context, id);
      continue;
    }
    if (std::exchange(state.running, false)) {
      cast_.end_use({id, state.arrivals.next_use(), state.arrivals.next().operation, state.started, state.free_at});
      state.arrivals.pop();
    }
    const Arrivals::Entry next = state.arrivals.next();
    if (next.posts < channel.posters.size()) return;
    state.running = true;
    state.phases = channel.operations[next.operation];
    state.started = state.free_at = std::max(state.free_at, next.latest);
  }
}

void Conductor::launch(Context& context, ChannelId id) {
  State& state = states_[id];
  const Phase& phase = state.phases.front();
  const RoutedPattern& pattern = stage_.connections[phase.pattern];
  const StepTime start = state.free_at;
  const std::uint32_t mtu = stage_.spec.mtu;
  const std::uint8_t priority = id.index < task_.classes.size() ? task_.classes[id.index] : 0;
  double weight = 0;
  std::int64_t handed_out = 0;
  for (PairId pair = pattern.first_pair; pair < pattern.end_pair; ++pair) {
    // Rounding the running sum loses no byte.
    weight += stage_.connections.pairs()[pair].weight;
    const std::int64_t bytes = std::llround(phase.all_bytes().value * weight) - handed_out;
    if (bytes == 0) continue;
    handed_out += bytes;
    const auto packets = static_cast<std::uint32_t>((bytes + mtu - 1) / mtu);
    const auto last_payload = static_cast<std::uint16_t>(((bytes - 1) % mtu) + 1);
    context.send(stage_.connections.of(pair).source, std::max(start, context.now() + context.lookahead()),
                 message::Send{pair, packets, last_payload, priority, state.account()});
    ++state.parts_left;
  }
  if (!pattern.scale_up.empty()) {
    context.send(context.self(), std::max(start, context.now()), message::EnterScaleUp{id});
    ++state.parts_left;
  }
  state.free_at = after(start, phase.delay(pattern.latency));
  if (state.parts_left == 0) state.phases = state.phases.subspan(1);
}

void Conductor::end_part(Context& context, ChannelId id, StepTime at, Seconds paid) {
  State& state = states_[id];
  const Phase& phase = state.phases.front();
  const Seconds delay = phase.delay(stage_.connections[phase.pattern].latency);
  state.free_at = std::max(state.free_at, after(at, std::max(delay - paid, Seconds{})));
  if (--state.parts_left > 0) return;
  state.phases = state.phases.subspan(1);
  advance(context, id);
  take_posts(context);
}

}  // namespace lightcone::packet
