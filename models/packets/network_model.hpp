#pragma once

#include "packets/network_task.hpp"
#include "packets/packet_report.hpp"
#include "packets/packet_spec.hpp"
#include "packets/work_estimate.hpp"

namespace lightcone {

/// Flows or packets, as `fabric.model` says. Running is collective.
class NetworkModel {
 public:
  /// `fabric` is the scenario's.
  NetworkModel(const Settings& scenario, const Fabric& fabric);

  bool has_packets() const { return spec_.has_value(); }

  /// What packets would cost. None under the flow model.
  packet::Work work(const NetworkTask& task) const;

  /// Refuses more work than the scenario allows, or than the model can hold. Returns a warning if it takes a while.
  std::optional<std::string> admit(const packet::Work& work) const;

  /// The same for some runs of one program, or what the flow model has to say about it.
  std::optional<std::string> admit(const NetworkTask& task, int runs = 1) const;

  /// Throws a SimulationError, on every rank, if the program can never finish.
  NetworkOutcome run(const Team& team, const NetworkTask& task, const FlowOptions& options = {}) const;

  /// Runs packets a second time, now that `report` shows which links are worth following.
  PacketSeries record(const Team& team, const NetworkTask& task, const PacketReport& report) const;

 private:
  Value choice_;
  std::optional<PacketSpec> spec_;
};

/// For a command that has no use for packets, and says why.
void refuse_packets(const Settings& scenario, std::string_view reason);

}  // namespace lightcone
