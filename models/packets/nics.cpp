#include "packets/nics.hpp"

namespace lightcone::packet {

using Kind = message::Feedback::Kind;

Nics::Nics(Stage& stage)
    : stage_(stage),
      has_flowlets_(stage.map.fabric().spec().routing == Routing::flowlet),
      senders_(stage.connections.pairs().size()),
      receivers_(senders_.size()),
      turns_(stage.map.ports() * stage.classes) {}

void Nics::reroute() {
  for (std::vector<Turn>& turns : turns_) turns.clear();
  for (PairId pair = 0; pair < senders_.size(); ++pair) {
    if (!stage_.partition.is_local(stage_.connections.of(pair).source)) continue;
    senders_[pair].sprays = stage_.connections.of(pair).sprays;
    senders_[pair].has_turn = false;
    choose_way(pair);
    add_turn(pair);
  }
}

void Nics::handle(Context& context, const message::Send& send) {
  Sender& sender = senders_[send.pair];
  sender.sequence.begin_message(send.packets);
  sender.last_payload = send.last_payload;
  sender.priority = send.priority;
  sender.account = send.account;
  sender.ready_at = std::max(sender.ready_at, context.now());
  resume(context, send.pair);
}

void Nics::handle(Context& context, const message::Feedback& feedback) {
  Sender& sender = senders_[feedback.pair];
  if (feedback.kind == Kind::notice) {
    sender.dcqcn.notice(context.now(), stage_.spec.dcqcn);
    return;
  }
  if (feedback.kind != Kind::timeout) sender.sequence.acknowledge(feedback.sequence);
  if (feedback.kind == Kind::ack || !sender.sequence.recover(feedback.sequence, feedback.attempt)) return;
  if (feedback.kind == Kind::timeout) ++stage_.counts(context).timeouts;
  resume(context, feedback.pair);
}

void Nics::receive(Context& context, const Packet& packet) {
  using enum ReceiveSequence::Verdict;
  Receiver& receiver = receivers_[packet.pair];
  PacketCounts& counts = stage_.counts(context);
  const auto reply = [&](Kind kind) {
    stage_.tell_sender(context, {packet.pair, receiver.sequence.expected(), packet.attempt, kind});
  };
  if (packet.marked && context.now() >= receiver.next_notice) {
    receiver.next_notice = context.now() + stage_.spec.dcqcn.notice_interval;
    ++counts.notices;
    reply(Kind::notice);
  }
  const ReceiveSequence::Verdict verdict = receiver.sequence.receive(packet.sequence, stage_.spec.reorder_window);
  if (verdict == early || verdict == too_early) ++counts.reordered;
  if (verdict == too_early && std::exchange(receiver.refused_attempt, packet.attempt) != packet.attempt)
    reply(Kind::nak);
  // A sender that has gone back skips what was kept beyond the gap.
  const std::uint32_t expected = receiver.sequence.expected();
  if (verdict == duplicate && std::exchange(receiver.acknowledged, expected) != expected) reply(Kind::ack);
  if (verdict == duplicate || verdict == too_early) {
    ++counts.discarded;
    return;
  }
  ++counts.delivered;
  counts.delivered_bytes += packet.size - stage_.spec.header;
  if (packet.last) receiver.end = packet.sequence + 1;
  if (expected != receiver.end) return;
  receiver.end = receiver.refused_attempt = none;
  reply(Kind::ack);
  context.send(conductor_process, context.now() + context.lookahead(), message::Delivered{packet.pair});
}

std::optional<Packet> Nics::take(Context& context, PortId port, std::uint32_t priority, double ticks_per_byte) {
  std::vector<Turn>& turns = turns_[stage_.queue_of(port, priority)];
  std::ranges::pop_heap(turns, std::greater{});
  const PairId pair = turns.back().second;
  turns.pop_back();
  Sender& sender = senders_[pair];
  sender.has_turn = false;
  if (has_flowlets_ && context.now() - std::exchange(sender.sent_at, context.now()) > stage_.spec.flowlet_gap)
    choose_way(pair);
  if (!sender.sequence.has_more() || sender.way.port != port) {
    resume(context, pair);
    return std::nullopt;
  }

  PacketCounts& counts = stage_.counts(context);
  ++counts.sent;
  if (sender.sequence.is_repeating()) {
    ++counts.retransmitted;
    if (++sender.repeats == 0) context.stop();
  }
  const bool last = sender.sequence.is_at_last();
  const auto size = static_cast<std::uint16_t>((last ? sender.last_payload : stage_.spec.mtu) + stage_.spec.header);
  const Packet packet{pair,
                      sender.sequence.take(),
                      sender.way.cursor,
                      none,
                      size,
                      sender.sequence.attempt(),
                      sender.priority,
                      sender.account,
                      sender.way.adaptive,
                      last,
                      false};
  pace(context, pair, size, ticks_per_byte);
  if (sender.sprays) choose_way(pair);
  if (add_turn(pair) && sender.way.port != port)
    context.send(context.self(), context.now(), message::Wake{sender.way.port});
  return packet;
}

std::vector<Nics::Stuck> Nics::stuck() const {
  std::vector<Stuck> stuck;
  for (PairId pair = 0; pair < senders_.size(); ++pair) {
    const Sender& sender = senders_[pair];
    if (sender.sequence.is_unfinished() && (sender.sequence.gave_up() || sender.way.port == none))
      stuck.push_back({pair, sender.sequence.gave_up()});
  }
  return stuck;
}

void Nics::choose_way(PairId pair) {
  Sender& sender = senders_[pair];
  sender.way = stage_.connections.way_of(pair, mix(pair, sender.choices++));
}

bool Nics::add_turn(PairId pair) {
  Sender& sender = senders_[pair];
  if (sender.has_turn || !sender.sequence.has_more() || sender.way.port == none) return false;
  std::vector<Turn>& turns = turns_[stage_.queue_of(sender.way.port, sender.priority)];
  turns.emplace_back(sender.ready_at, pair);
  std::ranges::push_heap(turns, std::greater{});
  return sender.has_turn = true;
}

void Nics::resume(Context& context, PairId pair) {
  if (add_turn(pair)) context.send(context.self(), context.now(), message::Wake{senders_[pair].way.port});
}

/// A sender that has had to wait for its turn makes up for at most one packet.
void Nics::pace(Context& context, PairId pair, std::uint32_t size, double ticks_per_byte) {
  Sender& sender = senders_[pair];
  const double rate = sender.dcqcn.rate_at(context.now(), stage_.spec.dcqcn);
  const Picoseconds gap{static_cast<std::int64_t>(size * ticks_per_byte / rate)};
  sender.ready_at = std::max(sender.ready_at + gap, context.now());
  sender.dcqcn.count(size, stage_.spec.dcqcn);
  if (stage_.recorder != nullptr)
    stage_.recorder->send(context, pair, size - stage_.spec.header, {rate * Picoseconds::period::den / ticks_per_byte});
}

}  // namespace lightcone::packet
