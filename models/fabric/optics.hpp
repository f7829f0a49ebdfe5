#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "fabric/network_copies.hpp"

namespace lightcone {

/// The transceivers of a fabric. Those of NICs and scale-up ports come first, in the order of their cables. Those of
/// the switches follow, switch by switch. It keeps one record for each run of cables or switches that are fitted alike.
class Optics {
 public:
  /// All that there is to know about one transceiver.
  struct Fitting {
    Transceiver::Kind kind;
    /// This is set if it sits at the upper end of its first cable.
    bool upper;
    CableList cables;
  };

  /// Stands for `count` transceivers that have the same kind, tier, number of cables and kind of holder as `sample`.
  struct Alike {
    TransceiverId sample;
    std::uint32_t count;
  };

  Optics(const FabricSpec& spec, std::shared_ptr<const NetworkCopies> copies);

  std::uint32_t size() const { return in_hosts_ + (copies_->networks() * in_network_); }
  Fitting operator[](TransceiverId id) const { return id.index < in_hosts_ ? in_host(id) : in_switch(id); }

  /// Returns the transceivers that may be at one end of a cable: all of its switch's, or else the cable's own module.
  IdRange<TransceiverId> near(CableId cable, bool upper) const;
  IdRange<TransceiverId> of_switch(SwitchId id) const;

  /// Calls `visit` with what each transceiver is, and its first cable, in the order of their ids.
  void for_each(const std::function<void(Transceiver, CableId)>& visit) const;

  /// Sorts all transceivers into a few sets.
  std::vector<Alike> alike() const;

 private:
  /// Consecutive cables that have a module at their lower end, their upper end, or both.
  struct HostRun {
    TransceiverId first;
    IdRange<CableId> cables;
    bool lower;
    bool upper;
    /// A module carries this many cables, in consecutive planes.
    std::uint32_t planes;

    std::uint32_t each() const { return lower && upper ? 2 : 1; }
  };

  /// Transceivers of one kind that share out `cables` neighbouring cables of a switch, from the place `first` on.
  struct Bank {
    Transceiver::Kind kind;
    std::uint32_t first;
    std::uint32_t cables;
    std::uint32_t cables_each;
    std::uint32_t size;
    std::uint32_t tier;

    friend bool operator==(const Bank&, const Bank&) = default;
  };

  /// Consecutive switches of a network that have the same banks. Both are counted within the network.
  struct SwitchRun {
    std::uint32_t first;
    IdRange<SwitchId> switches;
    std::uint32_t each;
    std::vector<Bank> banks;
  };

  void fit_hosts(const FabricSpec& spec, IdRange<CableId> cables);
  void fit_switches(const FabricSpec& spec, IdRange<SwitchId> switches);
  std::vector<Bank> banks_of(const FabricSpec& spec, SwitchId id) const;

  void for_each_in(SwitchId id, const SwitchRun& run, const std::function<void(Transceiver, CableId)>& visit) const;
  Fitting in_host(TransceiverId id) const;
  Fitting in_switch(TransceiverId id) const;

  std::shared_ptr<const NetworkCopies> copies_;
  std::vector<HostRun> host_runs_;
  std::vector<SwitchRun> switch_runs_;
  std::uint32_t in_hosts_ = 0;
  std::uint32_t in_network_ = 0;  // the transceivers of one network's switches
};

}  // namespace lightcone
