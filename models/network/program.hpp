#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "fabric/router.hpp"
#include "network/stragglers.hpp"

namespace lightcone {

using PatternId = Id<struct PatternTag>;
using ChannelId = Id<struct ChannelTag>;
using ActorId = Id<struct ActorTag>;
using ScriptId = Id<struct ScriptTag>;

/// Transfers that are too many to list: from each member to each in another scale-up domain. The weight of one is its
/// source's `sends` times its destination's `gets`.
struct Mesh {
  struct Member {
    GpuId gpu;
    double sends;
    double gets;
  };

  std::vector<Member> members;  // in ascending order

  /// No transfer weighs more.
  double heaviest() const {
    return std::ranges::max(members, {}, &Member::sends).sends * std::ranges::max(members, {}, &Member::gets).gets;
  }

  template <class Visit>
  void for_each_transfer(const Fabric& fabric, Visit visit) const {
    for (const Member& from : members) {
      const GpuId domain = fabric.cluster().domain_of(from.gpu);
      for (const Member& to : members) {
        const double weight = from.sends * to.gets;
        if (weight > 0 && fabric.cluster().domain_of(to.gpu) != domain)
          visit(direct_transfer(fabric, from.gpu, to.gpu, weight));
      }
    }
  }
};

/// One step of a collective: transfers that run together. It belongs to one channel.
struct Pattern {
  std::vector<Transfer> transfers;
  bool pipelined = false;    // a step then pays its transfers' mean latency, by weight, and not the longest
  bool bare = false;         // its latency leaves out the software's, which its phases' overhead then holds
  std::vector<Mesh> meshes;  // only in a bare pattern that is not pipelined

  Seconds latency_of(const Route& route) const { return bare ? route.latency - route.software : route.latency; }

  /// At most this many transfers are in the meshes.
  double mesh_pairs() const {
    double pairs = 0;
    for (const Mesh& mesh : meshes) pairs += 1.0 * size32(mesh.members) * (size32(mesh.members) - 1);
    return pairs;
  }
};

/// A run of identical steps, folded into one with a count.
struct Phase {
  PatternId pattern;
  Bytes bytes;  // of a transfer of weight 1, in each step
  double steps = 1;
  Seconds overhead{};  // the software's time, on top of the steps

  Bytes all_bytes() const { return bytes * steps; }
  Seconds delay(Seconds step_latency) const { return steps * step_latency + overhead; }
};

/// One operation, such as an all-reduce: phases that run one after another.
using Schedule = std::vector<Phase>;

struct Instruction {
  enum class Kind : std::uint8_t {
    compute,  // take `time`
    post,     // be ready for the channel's next operation, and go on
    wait,     // until the next operation of the channel that this actor has not yet waited for is over
    call,     // post, and wait
  };

  Kind kind;
  std::uint8_t account = 0;     // where the time spent here is booked
  std::uint8_t slot = 0;        // among the actor's channels
  std::uint32_t operation = 0;  // among that channel's
  Seconds time{};
  std::uint8_t activity = 0;  // these two name a compute in timelines
  std::uint32_t micro_batch = 0;
  std::uint32_t begun = 0;  // so many instructions earlier, with the compute whose noise it shares

  bool posts() const { return kind == Kind::post || kind == Kind::call; }
  bool waits() const { return kind == Kind::wait || kind == Kind::call; }
};

/// What an actor does, in order. Actors that do the same on different channels share one.
using Script = std::vector<Instruction>;

/// GPUs that act as one, such as a tensor-parallel group.
struct Actor {
  ScriptId script;
  IdRange<GpuId> gpus;  // the slowest sets the pace of compute; with none, it takes plain time at `gpus.first`
  std::vector<ChannelId> channels;
  std::uint32_t groups = 1;  // among its GPUs, whose compute times vary each by itself
};

/// A communicator. Its operations run one at a time, each when all its posters have posted it.
struct Channel {
  struct Seat {
    ActorId actor;
    std::uint8_t slot;
  };

  IdRange<PatternId> patterns;
  std::vector<Schedule> operations;
  std::vector<ActorId> posters;
  std::vector<Seat> waiters;
  std::uint32_t uses = 0;  // how many operations run on it

  bool is_private() const { return posters.size() == 1 && waiters.size() == 1 && waiters[0].actor == posters[0]; }
};

/// Compute and communication with their dependencies: a training step, one collective, or a list of flows.
class Program {
 public:
  /// The `operations` number their patterns from 0.
  ChannelId add_channel(std::vector<Pattern> patterns, std::vector<Schedule> operations);
  ScriptId add_script(Script script);
  void add_actor(Actor actor);

  /// Makes the compute times of the actors so far vary.
  void set_stragglers(const Stragglers& stragglers);

  const IdVector<PatternId, Pattern>& patterns() const { return patterns_; }
  const IdVector<ChannelId, Channel>& channels() const { return channels_; }
  const IdVector<ActorId, Actor>& actors() const { return actors_; }
  const Script& script_of(ActorId actor) const { return scripts_[actors_[actor].script]; }
  ChannelId channel_of(PatternId pattern) const { return pattern_channels_[pattern]; }
  const Stragglers& stragglers() const { return stragglers_; }
  std::size_t accounts() const { return accounts_; }

  /// What a compute instruction takes on healthy GPUs.
  Seconds compute_time(ActorId actor, std::uint32_t instruction) const;

  /// None takes less than its plain time by this factor.
  double least_slowness(ActorId actor) const { return slowness_[actor] * stragglers_.least_noise(); }

 private:
  struct SlotUse {
    std::uint32_t posts = 0;
    bool waits = false;
  };

  IdVector<PatternId, Pattern> patterns_;
  IdVector<PatternId, ChannelId> pattern_channels_;
  IdVector<ChannelId, Channel> channels_;
  IdVector<ScriptId, Script> scripts_;
  IdVector<ScriptId, std::vector<SlotUse>> slot_uses_;
  IdVector<ScriptId, std::vector<Seconds>> computed_;  // before each instruction
  IdVector<ActorId, Actor> actors_;
  IdVector<ActorId, double> slowness_;
  std::size_t accounts_ = 1;
  Stragglers stragglers_;
};

}  // namespace lightcone
