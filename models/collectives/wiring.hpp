#pragma once

#include "collectives/group_shape.hpp"
#include "network/program.hpp"

namespace lightcone {

/// Adds one group's transfers to a pattern. Each `share` is of the whole buffer, over all steps.
class Wiring {
 public:
  Wiring(const Fabric& fabric, const Group& group, const Skew& skew, Pattern& pattern);

  const Fabric& fabric() const { return fabric_; }
  const Group& group() const { return group_; }
  const std::vector<Island>& islands() const { return islands_; }
  std::uint32_t channels() const { return channels_; }

  /// The islands in an order in which neighbours are close.
  std::vector<const Island*> tour() const;

  /// The ranks, as members of an all-to-all.
  std::vector<Mesh::Member> members() const;

  void add(const Transfer& transfer) { pattern_.transfers.push_back(transfer); }
  void send(GpuId from, GpuId to, double share) { add(direct_transfer(fabric_, from, to, share)); }

  /// Spread over the channels.
  void send(const Island& from, const Island& to, double share);

  /// Spread over the GPUs at both ends, which pair up in order.
  void send(std::span<const GpuId> from, std::span<const GpuId> to, double share);

  /// Each GPU of an island sends `share` to the next.
  void circle(const Island& island, double share);

  /// Each channel passes its part of `share` through an island, onward from its entry or back to it.
  enum class Way : bool { onward, back };
  void chain(const Island& island, double share, Way way);

  /// All pairs of some members of one island. Scale-up has one switch, so a few transfers make the same load.
  void exchange_within(std::span<const Mesh::Member> members);

  /// All pairs of some members that are in different islands.
  void exchange_across(std::vector<Mesh::Member> members);

  /// Up to this many members, `exchange_across` lists its transfers.
  static constexpr std::uint32_t most_listed_members = 64;

 private:
  const Fabric& fabric_;
  const Group& group_;
  const Skew& skew_;
  Pattern& pattern_;
  std::vector<Island> islands_;
  std::uint32_t channels_;
};

}  // namespace lightcone
