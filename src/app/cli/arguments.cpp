// Parses the command line into one of the commands.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>

#include "cli/commands.hpp"
#include "cli/version.hpp"
#include "lightcone/error.hpp"
#include "lightcone/text.hpp"
#include "scenario/spelling.hpp"

namespace lightcone {
namespace {

/// Numbers are parsed here, since CLI11 would take -1 for a huge count, 010 for 8, and nan for a positive number.
template <class Number, class Target>
CLI::Option* add_number(CLI::App& app, const std::string& name, Target& target, Number least, Number most,
                        const std::string& help) {
  const auto read = [=, &target](const std::string& text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    const bool in_range = number >= least && number <= most;
    if (error != std::errc{} || *end != '\0' || !in_range) {
      throw InputError(fmt::format("{} {}: expected a {}number from {} to {}", name, text,
                                   std::is_integral_v<Number> ? "whole " : "", least, most));
    }
    target = number;
  };
  return app.add_option_function<std::string>(name, read, help)->type_name("N");
}

CLI::Option* add_choice(CLI::App& app, const std::string& name, const std::vector<std::string_view>& names,
                        const std::function<void(std::size_t)>& choose, const std::string& help) {
  const auto read = [=](const std::string& text) { choose(std::ranges::find(names, text) - names.begin()); };
  return app.add_option_function<std::string>(name, read, help)
      ->check(CLI::IsMember(std::vector<std::string>(names.begin(), names.end())));
}

/// An empty text counts as given here, which it does not for CLI11's own optionals.
template <class Target>
CLI::Option* add_text(CLI::App& app, const std::string& name, std::optional<Target>& target, const std::string& help) {
  return app.add_option_function<std::string>(name, [&target](const std::string& text) { target = text; }, help);
}

template <class Target>
CLI::Option* add_collective(CLI::App& app, Target& target, const std::string& help) {
  const auto choose = [&target](std::size_t place) { target = static_cast<Collective>(place); };
  return add_choice(app, "--op", {collective_names.begin(), collective_names.end()}, choose, help);
}

constexpr std::uint32_t most = 10'000'000;  // of anything that an option counts

Shard read_shard(const std::string& text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  const auto index = whole_number(text.substr(0, slash));
  const auto count = whole_number(text.substr(std::min(slash + 1, text.size())));
  if (index && count && *index < *count && *count <= UINT32_MAX)
    return {static_cast<std::uint32_t>(*index), static_cast<std::uint32_t>(*count)};
  throw InputError(fmt::format("--shard {}: expected I/N with I from 0 to N - 1, such as 0/16", text));
}

/// The first word must be a command, unless it asks for help or the version.
void check_command(const CLI::App& app, std::string_view word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (word.starts_with('-') || std::ranges::count(names, word) > 0) return;
  throw InputError(fmt::format("{}: unknown command; did you mean {}?", word, nearest(word, names)));
}

void add_options(CLI::App& app, ScenarioSource& source) {
  app.add_option("scenario", source.file, "The scenario, in TOML")->required()->type_name("FILE");
  app.add_option("--set", source.overrides, "Override a key of the scenario")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_site(CLI::App& app, std::optional<std::string>& site) {
  app.add_option_function<std::string>(
         "--site", [&site](const std::string& text) { site = text; },
         "Where the sites differ, the one to simulate, by number or name")
      ->type_name("SITE");
}

void add_share(CLI::App& app, ScenarioSource& source, std::optional<Shard>& shard) {
  add_number(app, "--replicas", source.replicas, 1U, most, "Override study.replicas");
  app.add_option_function<std::string>(
         "--shard", [&shard](const std::string& text) { shard = read_shard(text); },
         "Only share I of N, counted from 0; lightcone merge joins them")
      ->type_name("I/N");
}

void add_folder(CLI::App& app, std::filesystem::path& folder) {
  app.add_option("folder", folder, "The output folder of lightcone run")->required()->type_name("DIR");
}

void add_options(CLI::App& app, RunCommand& run) {
  add_options(app, run.scenario);
  app.add_option("-o,--output", run.output, "The folder for the results; the same command resumes")
      ->required()
      ->type_name("DIR");
  add_share(app, run.scenario, run.shard);
  app.add_flag("--first-round", run.first_round, "Leave the later rounds of a decision to other jobs")
      ->needs("--shard");
  add_number(app, "--ranks-per-replica", run.ranks_per_replica, 1U, most, "Ranks that share each replica (default 1)");
}

void add_options(CLI::App& app, MergeCommand& merge) { add_folder(app, merge.folder); }

void add_options(CLI::App& app, ReplayCommand& replay) {
  add_folder(app, replay.folder);
  add_number(app, "--replica", replay.replica, 0U, most, "The replica, counted from 0")->required();
  add_number(app, "--point", replay.point, 0U, most, "The design point (default 0)");
}

void add_options(CLI::App& app, StepCommand& step) {
  add_options(app, step.scenario);
  CLI::Option* output =
      add_text(app, "-o,--output", step.output, "The folder for step.h5 and timeline.json")->type_name("DIR");
  app.add_option("--timeline-gpus", step.timeline_gpus,
                 "The GPUs of the timeline, such as 0,8-15 (default: one of each stage)")
      ->type_name("LIST")
      ->needs(output);
  add_site(app, step.site);
}

void add_options(CLI::App& app, LayoutCommand& layout) {
  add_options(app, layout.scenario);
  add_number(app, "--top", layout.top, 1U, 1000U, "Simulate and list this many layouts (default: up to 5)");
  add_text(app, "-o,--output", layout.output, "Write a scenario with the best layout")->type_name("FILE");
}

void add_options(CLI::App& app, CheckCommand& check) {
  add_options(app, check.scenario);
  add_share(app, check.scenario, check.shard);
  add_text(app, "-o,--output", check.output, "Also refuse what a run into this folder would; nothing is written")
      ->type_name("DIR");
  CLI::Option* const measure =
      app.add_flag("--measure", check.measure, "Measure for up to a minute more, for a closer estimate");
  app.add_flag("--no-estimate", check.no_estimate, "Only check the scenario, and simulate nothing")->excludes(measure);
}

void add_options(CLI::App& app, PacketFiles& files) {
  add_text(app, "-o,--output", files.folder, "Packets: the folder for packets.h5")->type_name("DIR");
  add_text(app, "--fit", files.fitted, "Packets: write a scenario whose flow model takes as long")->type_name("FILE");
}

void add_options(CLI::App& app, CollectiveCommand& collective) {
  add_options(app, collective.scenario);
  add_collective(app, collective.collective, "The collective")->required();
  app.add_option("--bytes", collective.sizes, "Sizes of the whole buffer, such as 1GiB")->required()->type_name("SIZE");
  const auto choose = [&](std::size_t place) { collective.algorithm = {algorithm_names()[place]}; };
  add_choice(app, "--algorithm", algorithm_names(), choose, "The default, auto, picks by cost");
  add_number(app, "--skew", collective.skew, 1.0, 1.0 * most, "All-to-all: the first GPU gets N times the mean");
  add_number(app, "--gpus", collective.gpus, 1U, most, "Use only the first N GPUs");
  add_number(app, "--gpus-per-node", collective.gpus_per_node, 1U, most, "Use only the first N GPUs of each node");
  app.add_flag("--unfolded", collective.unfolded, "Simulate every step by itself");
  add_site(app, collective.site);
  add_options(app, collective.files);
}

void add_options(CLI::App& app, TrafficCommand& traffic) {
  add_options(app, traffic.scenario);
  app.add_option("flows", traffic.flows, "CSV with the columns src, dst, bytes and start_s")
      ->required()
      ->type_name("FILE");
  add_site(app, traffic.site);
  add_options(app, traffic.files);
}

void add_options(CLI::App& app, SyncCommand& sync) {
  add_options(app, sync.scenario);
  add_number(app, "--utilisation", sync.utilisation, 0.0001, 1.0, "Find the least rate for this share of compute");
  app.add_option("--against", sync.against, "Find the rate that breaks even with another method, or other settings")
      ->type_name("METHOD|KEY=VALUE")
      ->allow_extra_args(false);
}

void add_options(CLI::App& app, FabricCommand& fabric) {
  add_options(app, fabric.scenario);
  app.add_flag("--csv", fabric.csv, "Print the tiers as CSV");
}

void add_options(CLI::App& app, CalibrateCommand& calibrate) {
  add_options(app, calibrate.scenario);
  app.add_option("logs", calibrate.logs, "Output of nccl-tests, and an incident log in .csv, .tsv or .json")
      ->required()
      ->type_name("FILE");
  app.add_option("-o,--output", calibrate.output, "The scenario to write")->required()->type_name("FILE");
  add_collective(app, calibrate.collective, "The collective, if a log does not say");
  add_number(app, "--gpus", calibrate.gpus, 2U, most, "The ranks, if a log does not say (default: a site's GPUs)");
  add_number(app, "--gpus-per-node", calibrate.gpus_per_node, 1U, most, "The ranks in a node, if a log does not say");
  add_text(app, "--period", calibrate.period, "How long the incident log was kept (default: until its last time)")
      ->type_name("TIME");
}

void add_options(CLI::App& app, PholdCommand& phold) {
  add_number(app, "--processes", phold.processes, 1U, 10 * most, "Logical processes (default 1024)");
  add_number(app, "--end", phold.end, 0.0, 1e9, "The time at which it stops (default 100)");
  add_number(app, "--seed", phold.seed, 0U, UINT32_MAX, "The seed (default 1)");
}

template <class Command>
void add_command(CLI::App& app, Request& request, const std::string& name, const std::string& help,
                 std::string_view example) {
  const auto command = std::make_shared<Command>();
  CLI::App& sub = *app.add_subcommand(name, help);
  // Newer versions of CLI11 wrap a footer, and the example could then not be pasted.
  sub.formatter_fn([line = fmt::format("lightcone {} {}", name, example)](const auto&... asked) {
    return fmt::format("{}\n\nExample:\n  {}\n", boost::trim_right_copy(CLI::Formatter().make_help(asked...)), line);
  });
  add_options(sub, *command);
  sub.add_flag("--json", request.json, "Print one JSON object");
  sub.callback([command, &request] { request.command = *command; });
}

}  // namespace

Document ScenarioSource::load() const {
  std::vector<std::string> all = overrides;
  if (replicas) all.push_back(fmt::format("study.replicas={}", *replicas));
  return Document::load(file, all);
}

Request parse_arguments(int argc, const char* const* argv) {
  Request request;
  CLI::App app("Lightcone simulates large training clusters, from one transfer to months of faults.", "lightcone");
  app.set_version_flag("--version", fmt::format("lightcone {} (commit {})", program_version, program_commit));
  app.require_subcommand(0, 1);
  add_command<RunCommand>(app, request, "run", "Simulate a training campaign, many times over",
                          "inputs/small.toml -o out/small --replicas 10");
  add_command<MergeCommand>(app, request, "merge", "Join the shards of a study into its results", "out/small");
  add_command<ReplayCommand>(app, request, "replay", "Run one replica of a study again, and print all its events",
                             "out/small --replica 3");
  add_command<StepCommand>(app, request, "step", "Simulate one training step",
                           "inputs/small.toml --set fabric.routing=ecmp");
  add_command<LayoutCommand>(app, request, "layout", "Rank the layouts that a job's \"auto\" keys allow",
                             "inputs/small.toml --set job.tp=auto --set job.pp=auto --set job.dp=auto");
  add_command<CollectiveCommand>(app, request, "collective", "Time one collective, as nccl-tests would",
                                 "inputs/small.toml --op all-reduce --bytes 1MiB 1GiB");
  add_command<TrafficCommand>(app, request, "traffic", "Time a list of point-to-point flows",
                              "inputs/incast.toml inputs/incast.csv");
  add_command<SyncCommand>(app, request, "sync", "Time the sync between sites, and find the long-haul rate it needs",
                           "inputs/unlike_sites.toml --against synchronous");
  add_command<FabricCommand>(app, request, "fabric", "List the fabric's parts, power and cost",
                             "inputs/small.toml --csv");
  add_command<CheckCommand>(app, request, "check", "Validate a scenario, and show it with its defaults",
                            "inputs/study.toml");
  add_command<CalibrateCommand>(app, request, "calibrate", "Fit the network and the failures to your own logs",
                                "inputs/own_files.toml inputs/own_files/incidents.csv -o fitted.toml");
  add_command<PholdCommand>(app, request, "phold", "Run the engine's benchmark", "--processes 1024 --end 100");
  if (argc > 1) check_command(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    std::ostringstream text;
    app.exit(success, text);
    return {PrintCommand{text.str()}};
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see lightcone --help", error.what()));
  }
  if (app.get_subcommands().empty()) throw InputError("needs a command\n\n" + app.help());
  return request;
}

}  // namespace lightcone
