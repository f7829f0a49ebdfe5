#pragma once

#include "program/program.hpp"

namespace lightcone {

/// Plans a channel with one operation, in which each GPU of `from` sends `size` to the matching GPU from `first_peer`
/// on. The sending actor posts the operation, and the receiving actor waits for it.
inline ChannelPlan plan_sends(const Fabric& fabric, IdRange<GpuId> from, GpuId first_peer, Bytes size) {
  Pattern pattern;
  for (const GpuId gpu : from)
    pattern.transfers.push_back(direct_transfer(fabric, gpu, first_peer + (gpu - from.first)));
  return {{std::move(pattern)}, {{Phase{{0}, size, 1, fabric.spec().transport.launch}}}};
}

inline ChannelId add_send_channel(Program& program, const Fabric& fabric, IdRange<GpuId> from, GpuId first_peer,
                                  Bytes size) {
  return program.add_channel_from(program.add_plan(plan_sends(fabric, from, first_peer, size)));
}

}  // namespace lightcone
