// Defines what running a program gives, under either network model.

#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "lightcone/engine.hpp"
#include "lightcone/lists.hpp"
#include "program/link_use.hpp"
#include "program/program.hpp"
#include "program/step_time.hpp"

namespace lightcone {

/// One run of an operation on a channel.
struct Use {
  /// This counts the channel's uses from 0.
  std::uint32_t number;
  /// This is an index into the channel's operations.
  std::uint32_t operation;
  StepTime start;
  StepTime end;
};

/// Holds the uses of each channel, end to end in one array.
class UseTable {
 public:
  UseTable() = default;
  /// Makes room for a number of uses of each channel.
  explicit UseTable(const IdVector<ChannelId, std::uint32_t>& counts) {
    starts_.reserve(counts.size() + 1);
    for (const std::uint32_t count : counts) starts_.push_back(starts_.back() + count);
    uses_.resize(starts_.back());
  }

  std::span<Use> operator[](ChannelId id) { return {uses_.data() + starts_[id], uses_.data() + starts_[id + 1]}; }
  std::span<const Use> operator[](ChannelId id) const {
    return {uses_.data() + starts_[id], uses_.data() + starts_[id + 1]};
  }

 private:
  IdVector<ChannelId, std::size_t> starts_ = IdVector<ChannelId, std::size_t>(1);
  std::vector<Use> uses_;
};

/// How much communication holds an actor up, and how much hides behind its other work.
struct Exposure {
  /// The actor waited this long for operations to start, because other members were late.
  Seconds for_peers{};
  /// The actor waited this long while operations ran.
  Seconds exposed{};
  /// Operations ran this long before the actor came to wait for them.
  Seconds hidden{};

  void operator+=(const Exposure& other) {
    *this = {for_peers + other.for_peers, exposed + other.exposed, hidden + other.hidden};
  }
  Exposure operator*(double factor) const { return {for_peers * factor, exposed * factor, hidden * factor}; }
  Exposure operator/(double divisor) const { return {for_peers / divisor, exposed / divisor, hidden / divisor}; }
};

/// Returns the exposure of an actor that starts to wait at `clock`, for an operation from `start` to `end`.
inline Exposure exposure_of(StepTime clock, StepTime start, StepTime end) {
  const StepTime met = std::clamp(clock, start, end);
  return {std::max(start, clock) - clock, end - met, met - start};
}

/// The result of a run. Every rank has all of it.
struct Outcome {
  IdVector<ActorId, Seconds> finishes;
  /// The last actor finished at this time.
  Seconds duration{};
  /// The time booked to each account is a mean over the actors.
  std::vector<Seconds> accounts;
  /// A channel's uses are kept only if the options ask for them.
  UseTable uses;
  EngineCounts counts;
  /// The exposure of each account is a mean over the actors.
  std::vector<Exposure> exposures;
  /// Stragglers added this much to each actor's compute. What faults added is not included.
  IdVector<ActorId, Seconds> straggling;
  /// The use of the links is measured only if the options ask for it.
  LinkUse links;
  /// For each traced actor, this holds the time at which each of its instructions ended.
  std::map<ActorId, std::vector<StepTime>> traces;
  /// The flow model sets this if a pattern had too many flows to hash each one onto its path.
  bool spread_flows = false;
};

}  // namespace lightcone
