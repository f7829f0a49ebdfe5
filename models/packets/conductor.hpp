#pragma once

#include "network/arrivals.hpp"
#include "packets/cast.hpp"
#include "packets/network_task.hpp"
#include "packets/scale_up_ports.hpp"

namespace lightcone::packet {

/// Runs the program, in one process: it hands each phase's bytes to the senders, and hears when they have arrived.
/// As in the flow model, a phase moves the bytes of all its steps first, and then pays what is left of their latency.
class Conductor {
 public:
  Conductor(const Stage& stage, const NetworkTask& task, const FlowOptions& options);

  void begin_epoch(Context& context, const Router& router, StepTime end);

  void handle(Context& context, const message::Delivered& delivered);
  void handle(Context& context, const message::EnterScaleUp& enter);
  void handle(Context& context, const message::ScaleUpDue& due);
  void handle(Context& context, message::Stop stop);

  /// With the background still under way.
  bool has_stopped() const { return has_stopped_; }
  const Cast& cast() const { return cast_; }
  const ScaleUpPorts& scale_up() const { return scale_up_; }

 private:
  struct State {
    Arrivals arrivals;
    std::vector<std::uint8_t> accounts;  // of each operation
    std::span<const Phase> phases;       // that are left of the running operation
    bool running = false;
    StepTime started{};
    StepTime free_at{};            // once a phase runs, the latest end so far
    std::uint32_t parts_left = 0;  // of the phase: queue pairs and scale-up links

    std::uint8_t account() const { return accounts[arrivals.next().operation]; }
  };

  void take_posts(Context& context);
  void advance(Context& context, ChannelId id);
  void launch(Context& context, ChannelId id);
  /// One part of a channel's phase is done at `at`, and has by then `paid` some of the phase's latency.
  void end_part(Context& context, ChannelId id, StepTime at, Seconds paid);

  const Stage& stage_;
  const NetworkTask& task_;
  Cast cast_;
  ScaleUpPorts scale_up_;
  IdVector<ChannelId, State> states_;
  bool has_stopped_ = false;
};

}  // namespace lightcone::packet
