// Defines a program: compute and communication with their dependencies. A training step is one, and so are a single
// collective and a list of flows. The flow model and the packet model both run programs.
//
// Actors follow scripts, and communicate through channels. An actor posts an operation on a channel to say that it is
// ready. The operation starts when all the channel's posters have posted it, and its end releases the channel's
// waiters. Each run of an operation is one use of the channel, and uses are numbered from 0.
//
// A program holds only an outline of each channel, whose plan is shared with others or is not made until it is needed.
// So it is small and quick to build, and each rank of the flow model plans only the channels that it owns.

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "program/lazy.hpp"
#include "program/pattern.hpp"
#include "program/script.hpp"
#include "program/stragglers.hpp"

namespace lightcone {

using ChannelId = Id<struct ChannelTag>;
using ActorId = Id<struct ActorTag>;
using ScriptId = Id<struct ScriptTag>;
using PlanId = Id<struct PlanTag>;

/// GPUs that act as one, such as a tensor-parallel group.
struct Actor {
  ScriptId script;
  /// The slowest of these sets the pace of compute. An actor with no GPUs lives at `gpus.first`, and its compute takes
  /// the script's time whatever fails.
  IdRange<GpuId> gpus;
  /// An instruction's `slot` is an index into this list. A slot that the script never names may hold any id.
  std::vector<ChannelId> channels;
  /// The GPUs form this many groups whose compute times vary independently. The actor waits for the slowest.
  std::uint32_t groups = 1;
};

/// A communicator, or one direction between two pipeline stages. It runs one operation at a time.
struct Channel {
  IdRange<PatternId> patterns;
  /// These are the distinct operations that can be posted. Each may run many times.
  std::vector<Schedule> operations;
  std::vector<ActorId> posters;
  std::vector<ActorId> waiters;
  /// The channel runs this many operations in the whole program.
  std::uint32_t uses = 0;
  /// This is its class of traffic, from 0 to 7. A class gets only what those with lower numbers leave of a link.
  std::uint8_t priority = 0;

  /// Returns true if one actor alone posts and waits here, as in tensor parallelism.
  bool is_private() const { return posters.size() == 1 && waiters.size() == 1 && waiters[0] == posters[0]; }
};

/// What every rank knows of a channel.
struct ChannelOutline {
  PlanId plan;
  NodeShift shift;
  std::uint32_t posters = 0;
  /// These two are as in a Channel.
  std::uint32_t uses = 0;
  std::uint8_t priority = 0;
};

/// What a script does in one of its slots.
struct SlotUse {
  std::uint32_t posts = 0;
  bool waits = false;
  /// This maps each operation that it posts to the account of the post.
  std::map<std::uint32_t, std::uint8_t> accounts;

  bool is_member() const { return posts > 0 || waits; }
};

/// All the patterns of a program, numbered channel by channel.
class PatternList {
 public:
  struct Iterator {
    const Pattern* const* place;

    const Pattern& operator*() const { return **place; }
    void operator++() { ++place; }
    friend bool operator==(Iterator, Iterator) = default;
  };

  /// The pattern must outlive this list, unless it is shifted.
  void add(const Pattern& pattern, NodeShift shift);

  const Pattern& operator[](PatternId id) const { return *all_[id]; }
  std::size_t size() const { return all_.size(); }
  IdRange<PatternId> ids() const { return all_.ids(); }
  Iterator begin() const { return {all_.data()}; }
  Iterator end() const { return {all_.data() + all_.size()}; }

 private:
  IdVector<PatternId, const Pattern*> all_;
  std::vector<std::unique_ptr<const Pattern>> shifted_;
};

class Program {
 public:
  /// How stragglers stretch the compute of one actor.
  struct Pace {
    /// The lasting slowness of its slowest GPU stretches all its compute by this factor.
    double slowness = 1;
    /// This is the actor's number of groups, or zero if its compute does not vary.
    std::uint32_t groups = 0;
  };

  PlanId add_plan(ChannelPlan plan);
  /// Adds a plan that `make` gives when it is first needed, on any thread. `make` must own all that it reads.
  PlanId defer_plan(std::function<ChannelPlan()> make);
  /// Adds a channel that follows a plan. A plan that is shifted must have no meshes.
  ChannelId add_channel_from(PlanId plan, NodeShift shift = {}, std::uint8_t priority = 0);
  /// Adds a channel with a plan of its own.
  ChannelId add_channel(std::vector<Pattern> patterns, std::vector<Schedule> operations, std::uint8_t priority = 0);
  ScriptId add_script(Script script);
  /// Adds an actor, and makes it a poster or waiter of each channel on which its script posts or waits.
  void add_actor(Actor actor);

  /// Adds the channels, scripts and actors of another program after this one's, and returns the new actors. The two
  /// then start together and share the links, but neither waits for the other.
  ///
  /// This program's ids stay as they are. The other's are shifted, so under ECMP its transfers may hash to other paths
  /// than they would alone. Both book their time to the same accounts. `other` must have no stragglers.
  IdRange<ActorId> append(const Program& other);
  /// Appends a program as background traffic: a run does not wait for its actors, and its outcome leaves them out. Only
  /// more background may be added afterwards.
  void append_background(const Program& other);

  /// Makes the compute times of the present actors vary. Actors that are added later take their scripts' times.
  void set_stragglers(const Stragglers& stragglers);

  const IdVector<ChannelId, ChannelOutline>& outlines() const { return outlines_; }
  std::uint8_t priority_of(ChannelId channel) const { return outlines_[channel].priority; }
  /// Returns how many operations all the channels run together.
  double uses() const;
  bool is_deferred(ChannelId channel) const { return plans_[outlines_[channel].plan]->make != nullptr; }
  /// Returns the channel's plan before its shift, and makes it if it was deferred.
  const ChannelPlan& plan_of(ChannelId channel) const;

  /// The first call of any of these three spells out every channel, at a cost in time and memory that grows with the
  /// whole job. What they return is valid until something is added to the program.
  const PatternList& patterns() const { return whole().patterns; }
  const IdVector<ChannelId, Channel>& channels() const { return whole().channels; }
  ChannelId channel_of(PatternId pattern) const { return whole().pattern_channels[pattern]; }

  const IdVector<ActorId, Actor>& actors() const { return actors_; }
  /// The actors of the foreground come first, and then those of the background.
  IdRange<ActorId> foreground() const { return {{0}, size32(actors_) - background_actors_}; }
  IdRange<ActorId> background() const { return {{foreground().count}, background_actors_}; }
  const Script& script_of(ActorId actor) const { return scripts_[actors_[actor].script]; }
  /// Returns what the actor does in each slot, up to the last that its script names.
  std::span<const SlotUse> slots_of(ActorId actor) const { return slot_uses_[actors_[actor].script]; }
  const Stragglers& stragglers() const { return stragglers_; }
  std::size_t accounts() const { return accounts_; }

  /// Returns how long a compute instruction takes on healthy GPUs, with stragglers.
  Seconds compute_time(ActorId actor, std::uint32_t instruction) const {
    return compute_time(actor, instruction, script_of(actor)[instruction], paces_[actor]);
  }
  /// Does the same for a caller that has the instruction and the pace at hand, and so saves the cache misses.
  Seconds compute_time(ActorId actor, std::uint32_t instruction, const Instruction& compute, Pace pace) const;
  Pace pace_of(ActorId actor) const { return paces_[actor]; }

  /// Returns a lower bound on the ratio of the actor's compute times to those in its script.
  double least_slowness(ActorId actor) const { return paces_[actor].slowness * stragglers_.least_noise(); }

 private:
  /// A plan is `given` unless it has a `make`.
  struct Plan {
    ChannelPlan given;
    std::function<ChannelPlan()> make;
    Lazy<ChannelPlan> made;
  };

  struct Whole {
    PatternList patterns;
    IdVector<PatternId, ChannelId> pattern_channels;
    IdVector<ChannelId, Channel> channels;
  };

  const Whole& whole() const {
    return whole_.get([this] { return spell_out(); });
  }
  Whole spell_out() const;

  /// Copies of a program share its plans.
  IdVector<PlanId, std::shared_ptr<const Plan>> plans_;
  IdVector<ChannelId, ChannelOutline> outlines_;
  IdVector<ScriptId, Script> scripts_;
  IdVector<ScriptId, std::vector<SlotUse>> slot_uses_;
  /// For each instruction, this holds the sum of the script's compute times before it.
  IdVector<ScriptId, std::vector<Seconds>> compute_before_;
  IdVector<ActorId, Actor> actors_;
  IdVector<ActorId, Pace> paces_;
  std::size_t accounts_ = 1;
  Stragglers stragglers_;
  std::uint32_t background_actors_ = 0;
  Lazy<Whole> whole_;
};

}  // namespace lightcone
