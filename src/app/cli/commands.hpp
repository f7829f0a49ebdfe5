// Declares each command of the program, with its options.

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "collectives/operation.hpp"
#include "scenario/document.hpp"
#include "study/shard.hpp"

namespace lightcone {

class Invocation;

/// A scenario file, with the command line's "KEY=VALUE" overrides.
struct ScenarioSource {
  std::filesystem::path file;
  std::vector<std::string> overrides;

  std::optional<std::uint32_t> replicas;  // overrides study.replicas

  Document load() const;
};

struct RunCommand {
  ScenarioSource scenario;
  std::filesystem::path output;
  std::uint32_t ranks_per_replica = 1;
  std::optional<Shard> shard;
  bool first_round = false;
};

struct MergeCommand {
  std::filesystem::path folder;
};

struct ReplayCommand {
  std::filesystem::path folder;
  std::uint32_t point = 0;
  std::uint32_t replica = 0;
};

struct StepCommand {
  ScenarioSource scenario;
  std::optional<std::filesystem::path> output;
  std::optional<std::string> timeline_gpus;
  std::optional<std::string> site;
};

struct LayoutCommand {
  ScenarioSource scenario;
  std::optional<std::uint32_t> top;
  std::optional<std::filesystem::path> output;
};

/// What to write of a run of packets.
struct PacketFiles {
  std::optional<std::filesystem::path> folder;  // for the series
  std::optional<std::filesystem::path> fitted;  // a scenario whose flows take as long
};

struct CollectiveCommand {
  ScenarioSource scenario;
  Collective collective{};
  Algorithm algorithm = Algorithm::automatic;
  std::optional<double> skew;
  std::vector<std::string> sizes;
  std::optional<std::uint32_t> gpus;
  std::optional<std::uint32_t> gpus_per_node;
  bool unfolded = false;
  std::optional<std::string> site;
  PacketFiles files;
};

struct TrafficCommand {
  ScenarioSource scenario;
  std::filesystem::path flows;
  std::optional<std::string> site;
  PacketFiles files;
};

struct SyncCommand {
  ScenarioSource scenario;
  std::optional<double> utilisation;
  std::vector<std::string> against;  // a method's name, or "KEY=VALUE"
};

struct FabricCommand {
  ScenarioSource scenario;
  bool csv = false;
};

struct CheckCommand {
  ScenarioSource scenario;
  std::optional<Shard> shard;
  bool measure = false;
  bool no_estimate = false;
  std::optional<std::filesystem::path> output;
};

struct CalibrateCommand {
  ScenarioSource scenario;
  std::vector<std::filesystem::path> logs;
  std::filesystem::path output;
  std::optional<Collective> collective;  // these three are for logs that do not say
  std::optional<std::uint32_t> gpus;
  std::optional<std::uint32_t> gpus_per_node;
  std::optional<std::string> period;
};

struct PholdCommand {
  std::uint32_t processes = 1024;
  double end = 100;
  std::uint32_t seed = 1;
};

/// Help, or the version.
struct PrintCommand {
  std::string text;
};

struct Request {
  std::variant<PrintCommand, RunCommand, StepCommand, CollectiveCommand, TrafficCommand, FabricCommand, CheckCommand,
               PholdCommand, SyncCommand, MergeCommand, ReplayCommand, CalibrateCommand, LayoutCommand>
      command;
  bool json = false;
};

/// Throws an InputError for a bad command line.
Request parse_arguments(int argc, const char* const* argv);

// All ranks must call these together.
void execute(const RunCommand& command, const Invocation& invocation);
void execute(const MergeCommand& command, const Invocation& invocation);
void execute(const ReplayCommand& command, const Invocation& invocation);
void execute(const StepCommand& command, const Invocation& invocation);
void execute(const LayoutCommand& command, const Invocation& invocation);
void execute(const CollectiveCommand& command, const Invocation& invocation);
void execute(const TrafficCommand& command, const Invocation& invocation);
void execute(const SyncCommand& command, const Invocation& invocation);
void execute(const FabricCommand& command, const Invocation& invocation);
void execute(const CheckCommand& command, const Invocation& invocation);
void execute(const CalibrateCommand& command, const Invocation& invocation);
void execute(const PholdCommand& command, const Invocation& invocation);

}  // namespace lightcone
