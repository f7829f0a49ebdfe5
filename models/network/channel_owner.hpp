#pragma once

#include <optional>
#include <vector>

#include "network/arrivals.hpp"
#include "network/link_meter.hpp"
#include "network/link_sharing.hpp"
#include "network/outcome.hpp"

namespace lightcone {

/// Runs the operations of the channels that one region owns.
///
/// An operation starts at its last poster's true time. A phase moves all its bytes at the rate that the links allow,
/// and then pays its latency. Where it crosses regions, offers arrive one feedback delay old and count from when they
/// were made, and the end is announced one delay ahead, which is final. So an uncontended operation takes exactly its
/// closed-form time.
class ChannelOwner {
 public:
  /// There may be no `meter`. It keeps the uses of the `kept` channels.
  ChannelOwner(const Layout& layout, RegionId region, LinkSharing& sharing, LinkMeter* meter,
               const std::vector<bool>& kept);

  /// Moves the running phases to the new routes.
  void begin_epoch(StepContext& context, const Epoch& epoch);
  void end_epoch();

  void post(StepContext& context, const message::Post& post);
  void hear(StepContext& context, const message::Offer& offer);
  void set_rate(StepContext& context, const LinkSharing::LocalRate& change);
  void check(StepContext& context, ChannelId channel);

  /// Runs an operation in closed form, if it concerns one actor alone and nothing can disturb it.
  std::optional<Use> fold(const message::Post& post);

  /// The first pattern that is running with no path.
  std::optional<PatternId> stuck() const;
  const std::vector<Use>& uses() const { return uses_; }

 private:
  struct State {
    ChannelId id;
    bool keeps_uses;
    std::vector<bool> foldable;  // of each operation
    Arrivals arrivals;           // the next use is the running one, if any
    StepTime free_at{};

    const Schedule* schedule = nullptr;  // of the running operation
    std::size_t phase = 0;
    StepTime started{};

    std::uint32_t run = 0;
    Bytes left;  // of each transfer, at `as_of`
    StepTime as_of{};
    Rate rate;
    StepTime joined{};  // when its regions began to share their links with it
    StepTime wake = never<Picoseconds>;
    Offers offers;

    PatternId pattern() const { return (*schedule)[phase].pattern; }
    StepTime end() const { return rate.value > 0 ? after(as_of, left / rate) : never<Picoseconds>; }
  };

  State& state_of(ChannelId channel) { return states_[layout_.channels.place_of(channel)]; }
  void progress_to(State& state, StepTime time);
  void record(PatternId pattern, StepTime from, StepTime to, Bytes bytes);
  bool is_undisturbed(const Schedule& schedule) const;
  Picoseconds notice(const StepContext& context, const State& state) const;
  void advance(StepContext& context, State& state, StepTime at);
  void complete(StepContext& context, State& state, StepTime at);
  void launch(StepContext& context, State& state);
  void set_alarm(StepContext& context, State& state) const;

  const Layout& layout_;
  RegionId region_;
  LinkSharing& sharing_;
  LinkMeter* meter_;
  const Epoch* epoch_ = nullptr;
  std::vector<State> states_;
  std::vector<Use> uses_;
};

}  // namespace lightcone
