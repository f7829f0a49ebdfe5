#pragma once

#include <optional>
#include <set>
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
  void check(StepContext& context, const message::Due& due);

  /// Runs an operation in closed form, if it concerns one actor alone and nothing can disturb it.
  std::optional<Use> fold(const message::Post& post);

  /// These prefetch what a post or a check reads, `depth` pointers away.
  void anticipate_post(std::uint32_t place, int depth) const;
  void anticipate(const message::Due& due, int depth) const;

  /// Which of this region's branches waits for the channel, if any.
  std::optional<std::uint32_t> own_listener(const message::Due& due) const { return states_[due.place].own_listener; }

  /// The phases launched so far cause no more events between regions for an earlier time. They may from when the
  /// regions join one, until all have heard of its end.
  StepTime quiet_until(StepTime now) const {
    if (leaving_until_ >= now) return now;
    return crossings_.empty() ? never<Picoseconds> : *crossings_.begin();
  }

  /// The first pattern that is running with no path.
  std::optional<PatternId> stuck() const;
  const std::vector<Use>& uses() const { return uses_; }

 private:
  /// A phase on this epoch's routes. It and `State` copy what they need of the program and the epoch, since the time
  /// of a step goes to cache misses.
  struct RoutedPhase {
    PatternId pattern;
    bool contested;  // on this region's links
    bool undisturbed;
    Bytes bytes;
    Rate uncontended;
    Seconds delay;
  };

  /// A branch that has waiters.
  struct Listener {
    RegionId region;
    std::uint32_t place;
  };

  struct alignas(64) State {
    ChannelId id;
    PatternId pattern;  // of the latest phase
    std::uint32_t posters;
    std::uint32_t first_operation;  // in `first_phases_`
    std::uint32_t first_listener;
    std::uint32_t listeners;
    std::optional<std::uint32_t> own_listener;
    bool is_private;
    bool keeps_uses;
    bool crosses = false;
    bool running = false;
    StepTime free_at{};
    Arrivals arrivals;  // the next use is the running one, if any

    std::uint32_t phase = 0;      // in `phases_`: the running one,
    std::uint32_t end_phase = 0;  // and the end of its operation
    StepTime started{};

    std::uint32_t run = 0;
    Bytes left;  // of each transfer, at `as_of`
    StepTime as_of{};
    Rate rate;
    StepTime joined{};  // when its regions began to share their links with it
    StepTime wake = never<Picoseconds>;
    Offers offers;

    StepTime end() const { return rate.value > 0 ? after(as_of, left / rate) : never<Picoseconds>; }
  };

  State& state_of(ChannelId channel) { return states_[layout_.channels.place_of(channel)]; }
  void progress_to(State& state, StepTime time);
  void record(PatternId pattern, StepTime from, StepTime to, Bytes bytes);
  RoutedPhase route(const Phase& phase) const;
  static Picoseconds notice(const StepContext& context, const State& state);
  void advance(StepContext& context, State& state, StepTime at);
  void complete(StepContext& context, State& state, StepTime at);
  void launch(StepContext& context, State& state);
  void set_alarm(StepContext& context, State& state) const;

  const Layout& layout_;
  RegionId region_;
  LinkSharing& sharing_;
  LinkMeter* meter_;
  const Epoch* epoch_ = nullptr;
  std::multiset<StepTime> crossings_;  // when each running phase that crosses regions is joined
  StepTime leaving_until_ = StepTime::min();
  std::vector<State> states_;
  std::vector<RoutedPhase> phases_;             // by channel and operation
  std::vector<std::uint32_t> first_phases_{0};  // of each operation, and then the end
  std::vector<Listener> listeners_;             // by channel
  std::vector<Use> uses_;
};

}  // namespace lightcone
