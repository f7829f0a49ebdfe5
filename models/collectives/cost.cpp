#include "collectives/cost.hpp"

#include <algorithm>
#include <cmath>

namespace lightcone {
namespace {

/// NCCL reckons that a step under the Simple protocol costs the host three times as much as one under the others.
constexpr double simple_posts = 3;
/// NCCL's LL protocol fills one channel with 8 bytes for each of 512 threads, before it uses a further channel.
constexpr Bytes ll_chunk{4096};
/// One thread of the host posts the steps of up to this many channels, one after another.
constexpr double channels_per_proxy = 4;
/// A Slingshot NIC takes a message of up to this size within its command, so the host must first fetch it from the GPU.
constexpr Bytes largest_inline_message{192};

Transport::Protocol figures_of(const Transport& transport, Protocol protocol) {
  return protocol == Protocol::ll ? transport.ll : protocol == Protocol::ll128 ? transport.ll128 : transport.simple();
}

/// Estimates the path latency that one step of a stage pays.
Seconds step_latency(const Call& call, const Stage& stage) {
  const FabricSpec& spec = call.spec();
  const Seconds scale_up = 2 * spec.scale_up_latency;
  if (stage.hops.network == 0) return scale_up;
  // The links beyond a path's first two are taken to be of the second tier.
  const Seconds further =
      spec.tiers[spec.topology->facts().has_leaves && stage.path_estimate.most_links > 2 ? 1 : 0].latency;
  const auto path = [&](double links) { return (2 * spec.tiers[0].latency) + ((links - 2) * further); };
  if (!is_pipelined(call, stage)) return path(stage.path_estimate.most_links);
  return ((stage.hops.scale_up * scale_up) + (stage.hops.network * path(stage.path_estimate.mean_links))) /
         (stage.hops.scale_up + stage.hops.network);
}

double flush_factor(const Transport& transport) { return transport.flushes ? transport.flush_slowdown : 1; }

/// Returns the software's time for one hop through the network under the Simple protocol, or another.
Seconds network_hop(const Transport& transport, Protocol protocol = Protocol::simple) {
  return figures_of(transport, protocol).network_hop * flush_factor(transport);
}

/// Returns the host's time to post one step of a ring. Under LL it grows with the channels that the buffer fills.
Seconds posting_time(const Call& call, Protocol protocol, Bytes size) {
  const Transport& transport = call.transport();
  if (protocol == Protocol::simple) return transport.proxy_time * simple_posts * flush_factor(transport);
  if (protocol == Protocol::ll128) return transport.proxy_time;
  return transport.proxy_time * std::clamp(size / call.shape.ranks / ll_chunk, 1.0, channels_per_proxy);
}

/// Returns the software's time for all hops of one lap of a stage.
Seconds hop_time(const Call& call, const Stage& stage, Protocol protocol, Bytes size) {
  const Transport& transport = call.transport();
  const auto [within, across] = stage.hops;
  Seconds scale_up = figures_of(transport, protocol).scale_up_hop * (across > 0 ? transport.relay_slowdown : 1);
  Seconds network = network_hop(transport, protocol);
  if (stage.relays) {
    const Seconds posting = posting_time(call, protocol, size);
    scale_up = std::max(scale_up, posting);
    network = std::max(network, posting);
  }
  if (protocol == Protocol::ll) {
    const Bytes message = stage.lockstep ? size / call.shape.ranks : size;
    network += transport.ll_chunk_time * std::min(message / ll_chunk, 1.0);
  }
  return (within * scale_up) + (across * network);
}

/// Returns the time in which a healthy fabric's links carry a stage, if a transfer of the whole buffer has `bytes`.
Seconds link_time(const Call& call, const Stage& stage, Bytes bytes) {
  const Rate nic_rate = call.spec().tiers[0].payload_rate * call.spec().planes;
  const Seconds within = stage.load.scale_up > 0 ? bytes * stage.load.scale_up / call.shape.scale_up_rate() : Seconds{};
  return std::max(within, bytes * stage.load.network * stage.path_estimate.congestion / nic_rate);
}

/// Returns the least time in which the channels can move those bytes, however fast the links are.
Seconds channel_time(const Call& call, const CollectivePlan& plan, const Stage& stage, Bytes bytes) {
  const Transport& transport = call.transport();
  if (transport.ideal) return {};
  const double windows = bytes * stage.load.network / (transport.channel_window * transport.channels_per_nic);
  return std::max(windows * network_hop(transport),
                  bytes * plan.efficiency * stage.tree_channel_load / transport.tree_channel_rate);
}

/// Returns the least time in which a stage's data can leave a domain under LL, which goes through the host's memory.
Seconds host_time(const Call& call, const Stage& stage, Protocol protocol, Bytes size) {
  if (protocol != Protocol::ll) return {};
  return size * stage.laps * stage.load.network * call.shape.channels / call.transport().ll_host_rate;
}

/// Returns the time of two things that go on side by side, but hold each other up when they take about as long.
Seconds overlapped(Seconds first, Seconds second) {
  const auto to_three_halves = [](Seconds time) { return time.count() * std::sqrt(time.count()); };
  return Seconds{std::pow(to_three_halves(first) + to_three_halves(second), 2.0 / 3)};
}

/// Returns the time that a plan takes before its first hop.
Seconds start_time(const Call& call, const CollectivePlan& plan, Protocol protocol, Bytes size) {
  const Transport& transport = call.transport();
  const bool is_inline = size / call.shape.ranks <= largest_inline_message;
  const Seconds message = transport.message_time + (is_inline ? transport.inline_message_time : Seconds{});
  return figures_of(transport, protocol).launch + plan.bookkeeping + (plan.messages * message) +
         (protocol == Protocol::simple ? plan.setup : Seconds{});
}

}  // namespace

Phase phase_of(const Call& call, const CollectivePlan& plan, std::size_t index, Protocol protocol, Bytes size) {
  const Stage& stage = plan.stages[index];
  const auto [within, across] = stage.hops;
  const bool all_are_steps = stage.lockstep || across == 0;
  const double steps = std::round(all_are_steps ? within + across : across);
  const double payload = figures_of(call.transport(), protocol).share * plan.efficiency;
  Phase phase{{}, size / (steps * payload), steps * stage.laps, {}, payload};

  // The network model adds the links' time, so the overhead is what the collective takes beyond that when it is alone.
  const Seconds links = link_time(call, stage, phase.all_bytes());
  const Seconds streaming =
      std::max({links, channel_time(call, plan, stage, phase.all_bytes()), host_time(call, stage, protocol, size)});
  const Seconds hops = stage.laps * hop_time(call, stage, protocol, size);
  phase.overhead = stage.relays ? std::max(overlapped(hops, streaming) - links, Seconds{}) : streaming - links + hops;
  phase.overhead += streaming * stage.ramp.multiple(size);
  if (!all_are_steps) phase.overhead += stage.laps * within * 2 * call.spec().scale_up_latency;
  if (index == 0) phase.overhead += start_time(call, plan, protocol, size);
  return phase;
}

Seconds cost_of(const Call& call, const CollectivePlan& plan, Protocol protocol, Bytes size) {
  Seconds cost{};
  for (std::size_t index = 0; index < plan.stages.size(); ++index) {
    const Stage& stage = plan.stages[index];
    const Phase phase = phase_of(call, plan, index, protocol, size);
    cost += link_time(call, stage, phase.all_bytes()) + phase.delay(step_latency(call, stage));
  }
  return cost;
}

}  // namespace lightcone
