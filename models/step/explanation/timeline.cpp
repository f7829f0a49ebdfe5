// Runs the step again with tracing on, and turns each traced actor's script into tracks of compute, waits and traffic.

#include "step/explanation/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fabric/part_name.hpp"
#include "program/interpreter.hpp"

namespace lightcone {
namespace {

std::string_view kind_of(std::uint8_t account) {
  return std::ranges::find(traffic_kinds, account, &TrafficKind::account)->name;
}

/// Builds one actor's tracks. It walks the actor's script, and looks up when each instruction ended and when each
/// operation ran. A `Use` is one run of an operation on a channel.
class TrackBuilder {
 public:
  TrackBuilder(const StepTrial& trial, const Outcome& traced, ActorId id)
      : trial_(trial), traced_(traced), actor_(trial.job().step.actors()[id]), slots_(actor_.channels.size()) {
    const std::vector<StepTime>& ends = traced.traces.at(id);
    ScriptCursor cursor;
    StepTime clock{};
    const auto compute = [&](const Instruction& instruction) {
      add_compute(instruction, clock, ends[cursor.next]);
      return true;
    };
    const auto post = [&](const Instruction& instruction, std::uint32_t use) {
      add_use(instruction, use_of(instruction, use));
    };
    const auto wait = [&](const Instruction& instruction, std::uint32_t use) {
      add_wait(instruction, use_of(instruction, use), clock, ends[cursor.next]);
      return true;
    };
    const auto finish = [&](const Instruction&) { clock = ends[cursor.next]; };
    run_script(trial.job().step.script_of(id), cursor, slots_, compute, post, wait, finish);
    const StepTime last = after(StepTime{}, traced.duration);
    add_slice(own_, "bubble", bubble_account, clock, last);
  }

  std::vector<Track> take() && {
    std::vector<Track> tracks{std::move(own_)};
    for (auto& [key, track] : traffic_) tracks.push_back(std::move(track));
    return tracks;
  }

 private:
  const Use& use_of(const Instruction& instruction, std::uint32_t number) const {
    return traced_.uses[actor_.channels[instruction.slot]][number];
  }

  void add_compute(const Instruction& instruction, StepTime start, StepTime end) {
    const bool is_pass = instruction.activity != whole_step && instruction.activity != weight_update;
    add_slice(own_, std::string(activity_names[instruction.activity]), instruction.account, start, end,
              is_pass ? std::optional(instruction.micro_batch) : std::nullopt);
  }

  void add_wait(const Instruction& instruction, const Use& use, StepTime start, StepTime end) {
    const std::uint8_t account = instruction.account;
    // An actor that only receives on this channel has no post at which the use would be drawn.
    if (slots_[instruction.slot].posted == 0) add_use(instruction, use);
    const StepTime begun = std::clamp(use.start, start, end);
    add_slice(own_, account == bubble_account ? "bubble" : fmt::format("wait for {} peers", kind_of(account)), account,
              start, begun);
    add_slice(own_, fmt::format("exposed {}", kind_of(account)), account, begun, end);
  }

  /// A channel runs one operation at a time, so each has tracks of its own.
  void add_use(const Instruction& instruction, const Use& use) {
    std::string name(kind_of(instruction.account));
    if (instruction.account == bubble_account) name = instruction.posts() ? "send" : "receive";
    const auto [entry, is_new] = traffic_.try_emplace({instruction.slot, instruction.account});
    if (is_new) entry->second.name = instruction.account == bubble_account ? name + other_end(instruction) : name;
    add_slice(entry->second, name, instruction.account, use.start, use.end);
  }

  std::string other_end(const Instruction& instruction) const {
    const Job& job = trial_.job();
    const ChannelId channel = actor_.channels[instruction.slot];
    const Transfer first = job.step.outlines()[channel].shift(job.step.plan_of(channel).patterns[0].transfers[0]);
    const GpuId gpu = job.placement.host_of(instruction.posts() ? first.to : first.from);
    return (instruction.posts() ? " to " : " from ") + name_of(trial_.fabric(), {PartKind::gpu, gpu.index});
  }

  void add_slice(Track& track, std::string name, std::uint8_t account, StepTime start, StepTime end,
                 std::optional<std::uint32_t> micro_batch = std::nullopt) const {
    if (end <= start) return;
    track.slices.push_back({std::move(name), step_account_names[account], since_start(start) * trial_.scale(),
                            since_start(end) * trial_.scale(), micro_batch});
  }

  const StepTrial& trial_;
  const Outcome& traced_;
  const Actor& actor_;
  std::vector<SlotCursor> slots_;
  Track own_{"compute and waits"};
  /// The key is the channel's slot in the actor, and the account.
  std::map<std::pair<std::uint8_t, std::uint8_t>, Track> traffic_;
};

}  // namespace

StepHistory replay(const StepTrial& trial, const StepReport& report, const std::vector<TracedGpu>& gpus) {
  NetworkOptions options{.measure_links = true};
  for (const LinkReport& link : report.busiest_links()) options.watched_links.push_back(link.id);
  for (const TracedGpu& traced : gpus) options.traced_actors.push_back(traced.actor);
  std::ranges::sort(options.traced_actors);
  const Outcome outcome = trial.run(trial.faults(), options);

  StepHistory history{{}, outcome.links.watched};
  for (const auto& [gpu, actor] : gpus) {
    history.timelines.push_back(
        {gpu, name_of(trial.fabric(), {PartKind::gpu, gpu.index}), TrackBuilder(trial, outcome, actor).take()});
  }
  return history;
}

}  // namespace lightcone
