// The channels' side of the flow model: it starts each operation when its posts are in, follows its phases at the rates
// that the links allow, and announces its end.

#pragma once

#include <optional>
#include <set>
#include <vector>

#include "flow/link_sharing.hpp"
#include "flow/region_meter.hpp"
#include "program/actor_timer.hpp"
#include "program/arrivals.hpp"

namespace lightcone {

/// Runs the operations of the channels that one region owns.
///
/// An operation starts at the time of its last post, even if the news of that post came later. A phase moves all its
/// bytes, and then pays its latency. If it crosses regions, their offers arrive one feedback delay late, and count from
/// when they were made. Its end is announced one delay early, and cannot change after that. So an operation that meets
/// no other takes exactly its closed-form time.
class ChannelOwner {
 public:
  /// An operation whose end is known, on the channel at `index`.
  struct Ended {
    std::uint32_t index;
    std::uint32_t use;
    OperationTimes times;
  };

  /// `meter` and `uses` may be null. The channels that have room in `uses` are recorded there.
  ChannelOwner(const Decomposition& decomposition, RegionId region, LinkSharing& sharing, RegionMeter* meter,
               UseTable* uses);

  /// Moves the running phases to the epoch's routes.
  void begin_epoch(StepContext& context, const Epoch& epoch);
  /// Counts the bytes that the running phases have moved by the end of the epoch.
  void end_epoch();

  void post(StepContext& context, const message::Post& post);
  void receive(StepContext& context, const message::Offer& offer);
  /// Changes the rate of a running phase that stays within this region.
  void set_rate(StepContext& context, const LinkSharing::LocalRate& change);
  void check_end(StepContext& context, const message::CheckEnd& check);

  /// Runs an operation of a channel with one member at once, with no events, if no other traffic can slow it and it
  /// ends within the epoch. Otherwise does nothing, and returns nothing.
  std::optional<OperationTimes> run_in_closed_form(const message::Post& post);

  /// This region's own waiters need no event, since actors may run ahead of the clock. Whoever has called one of the
  /// functions above takes the ends that it has found from here.
  std::optional<Ended> take_ended() {
    if (ended_.empty()) return std::nullopt;
    const Ended last = ended_.back();
    ended_.pop_back();
    return last;
  }

  /// These two prefetch the memory that `post` and `check_end` read, `depth` pointers away.
  void anticipate_post(std::uint32_t index, std::uint32_t operation, int depth) const {
    const ChannelState& state = channels_[index];
    if (depth == 0) {
      prefetch(&state);
      return;
    }
    const RoutedOperation& routed = operations_[state.first_operation + operation];
    if (depth == 1) prefetch(&routed);
    if (depth == 1 && meter_ != nullptr) meter_->anticipate(state.first_place);
    if (depth == 2) prefetch(phases_.data() + routed.first_phase, std::min(routed.end_phase - routed.first_phase, 2U));
    if (depth == 3 && routed.first_phase < routed.end_phase) anticipate_booking(phases_[routed.first_phase]);
  }
  void anticipate(const message::CheckEnd& check, int depth) const {
    const ChannelState& state = channels_[check.index];
    if (depth == 0) prefetch(&state);
    if (depth == 2 && state.running) anticipate_booking(phases_[state.phase]);
    if (depth != 1) return;
    prefetch(phases_.data() + state.phase);
    if (meter_ != nullptr) meter_->anticipate(state.first_place);
  }

  /// Returns a time before which the phases that have been started cause no event between regions. A phase may cause
  /// such events from when its regions join it until all have learnt of its end.
  StepTime quiet_until(StepTime now) const {
    if (leaving_until_ >= now) return now;
    return joins_.empty() ? never<Picoseconds> : *joins_.begin();
  }

  /// Returns the first running pattern that has no path, if there is one.
  std::optional<PatternId> stuck() const;

 private:
  static constexpr std::uint32_t none = ~0U;

  /// A phase on this epoch's routes. Like ChannelState, it copies what it needs from the program and the epoch, because
  /// much of the simulation's time goes to cache misses.
  struct RoutedPhase {
    PatternId pattern;
    /// This is the pattern's place among those of this region.
    std::uint32_t place;
    /// This is its variable in the region's LinkSharing, or `none` if no traffic on this region's links can slow it.
    std::uint32_t variable;
    Bytes bytes;
    Rate uncontended;
    Seconds delay;
  };

  /// An operation on this epoch's routes.
  struct RoutedOperation {
    /// Its phases are these indexes of `phases_`.
    std::uint32_t first_phase;
    std::uint32_t end_phase;
    /// It always takes this long if it has paths, stays within this region, and is not contested. Otherwise this is
    /// `forever`.
    Picoseconds undisturbed;
  };

  /// What only a channel that crosses regions needs.
  struct Crossing {
    /// The running phase began to compete for its regions' links at this time.
    StepTime joined{};
    Offers offers;
    std::span<const Guests> guests;
  };

  struct alignas(64) ChannelState {
    ChannelId id;
    /// This is the place of its first pattern.
    std::uint32_t first_place = 0;
    std::uint32_t posters;
    /// The channel's operations start at this index of `operations_`.
    std::uint32_t first_operation;
    /// This is an index into `crossings_`, once the channel has crossed regions in some epoch.
    std::uint32_t crossing = none;
    bool keeps_uses = false;
    bool crosses = false;
    bool running = false;
    /// The running operation started at this time. If none runs, the previous one ended then.
    StepTime since{};
    /// While an operation runs, it is still the next use here.
    Arrivals arrivals;

    /// The running operation has the phases from `phase` up to `end_phase` left, which are indexes into `phases_`.
    std::uint32_t phase = 0;
    std::uint32_t end_phase = 0;
    /// This counts the channel's phases so far.
    std::uint32_t run = 0;
    /// A transfer of weight 1 had this much left to move at `updated_at`.
    Bytes left;
    StepTime updated_at{};
    Rate rate;
    /// Only the CheckEnd message for this time counts. Any other is out of date.
    StepTime timer_at = never<Picoseconds>;

    StepTime end() const { return rate.value > 0 ? after(updated_at, left / rate) : never<Picoseconds>; }
  };

  ChannelState& state_of(ChannelId channel) { return channels_[decomposition_.channels.index_of(channel)]; }
  std::uint32_t index_of(const ChannelState& state) const {
    return static_cast<std::uint32_t>(&state - channels_.data());
  }
  void anticipate_booking(const RoutedPhase& phase) const {
    if (phase.variable != none) sharing_.anticipate_booking(phase.variable);
  }
  void progress_to(ChannelState& state, StepTime time);
  void record(const RoutedPhase& phase, StepTime from, StepTime to, Bytes bytes) {
    if (meter_ != nullptr) meter_->record(phase.place, from, to, bytes);
  }
  void add_operation(const Schedule& schedule, PatternId first_pattern, std::uint32_t first_place);
  /// Returns how far ahead the channel's starts and ends must be announced: one lookahead if it crosses regions.
  static Picoseconds lead_time(const StepContext& context, const ChannelState& state);
  void start_next_phase(StepContext& context, ChannelState& state, StepTime at);
  void end_operation(StepContext& context, ChannelState& state, StepTime at);
  void announce_phase(StepContext& context, ChannelState& state);
  void set_timer(StepContext& context, ChannelState& state) const;

  const Decomposition& decomposition_;
  RegionId region_;
  LinkSharing& sharing_;
  RegionMeter* meter_;
  UseTable* uses_;
  const Epoch* epoch_ = nullptr;
  /// This holds the `joined` time of each running phase that crosses regions.
  std::multiset<StepTime> joins_;
  /// The last Leave message that was sent arrives at this time.
  StepTime leaving_until_ = StepTime::min();
  std::vector<ChannelState> channels_;
  /// The operations are listed channel by channel, and the phases operation by operation.
  std::vector<RoutedOperation> operations_;
  std::vector<RoutedPhase> phases_;
  std::vector<Crossing> crossings_;
  std::vector<Ended> ended_;
};

}  // namespace lightcone
