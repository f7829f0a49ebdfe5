#include "packets/packet_model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fabric/part_name.hpp"
#include "lightcone/error.hpp"
#include "network/deadlock.hpp"
#include "network/diagnosis.hpp"
#include "network/fault_timeline.hpp"
#include "packets/conductor.hpp"
#include "packets/ports.hpp"
#include "packets/work_estimate.hpp"

namespace lightcone::packet {
namespace {

constexpr std::size_t most_congested = 32;
constexpr std::size_t most_stalled = 8;  // of those
constexpr double links_per_repeat = 3;   // since many are lost on the way

/// A process weighs as its ports do, and next to nothing in a region that no transfer leaves or enters.
/// The conductor weighs nothing, which puts it on the root.
std::vector<double> weights_of(const PortMap& map, const Connections& connections) {
  constexpr double idle_weight = 0.01;
  std::vector<double> regions(map.fabric().inventory().regions, idle_weight);
  for (PairId pair = 0; pair < connections.pairs().size(); ++pair) {
    const Connection& connection = connections.of(pair);
    regions[map.region_of(connection.source)] = regions[map.region_of(connection.target)] = 1;
  }
  std::vector<double> weights;
  for (ProcessId process = 0; process < map.processes(); ++process) {
    const auto [first, end] = map.ports_in(process);
    weights.push_back((end - first) * regions[map.region_of(process)]);
  }
  return weights;
}

/// The deepest queues, and then the longest stalls among the rest.
std::vector<Ports::Congestion> worst_of(std::vector<Ports::Congestion> ports) {
  const auto keep = [&](std::size_t first, std::size_t end, auto key) {
    std::ranges::partial_sort(ports.begin() + std::min(first, ports.size()),
                              ports.begin() + std::min(end, ports.size()), ports.end(), {}, key);
  };
  keep(0, most_congested - most_stalled, [](const auto& one) { return std::tuple(-one.peak_queue, one.link); });
  keep(most_congested - most_stalled, most_congested,
       [](const auto& one) { return std::tuple(-one.stalled, -one.peak_queue, one.link); });
  ports.resize(std::min(ports.size(), most_congested));
  return ports;
}

class PacketModel {
 public:
  PacketModel(const Team& team, const NetworkTask& task, const PacketSpec& spec, const FlowOptions& options)
      : team_(team),
        task_(task),
        no_faults_(task.fabric),
        healthy_{task.fabric, no_faults_, task.placement},
        map_(task.fabric),
        lookahead_(map_.least_latency()),
        connections_(task.program, map_, healthy_, spec.queue_pairs),
        partition_(team, weights_of(map_, connections_)),
        recorder_(options.measure_links ? std::make_unique<Recorder>(team, partition_, map_, connections_,
                                                                     task.program.accounts(), options.watched_links)
                                        : nullptr),
        stage_{spec,
               map_,
               connections_,
               partition_,
               task.classes.empty() ? 1U : std::ranges::max(task.classes) + 1U,
               recorder_.get(),
               std::vector<Stage::ThreadCounts>(team.threads())},
        nics_(stage_),
        ports_(stage_, nics_),
        conductor_(stage_, task, options),
        engine_(team, partition_) {}

  void handle(Context& context, const Message& message) {
    std::visit(
        [&](const auto& content) {
          if constexpr (requires { ports_.handle(context, content); }) {
            ports_.handle(context, content);
          } else if constexpr (requires { nics_.handle(context, content); }) {
            nics_.handle(context, content);
          } else {
            conductor_.handle(context, content);
          }
        },
        message);
  }

  void anticipate(std::span<const Event<Picoseconds, Message>> events) const {
    for (const auto& event : events) {
      if (const Packet* packet = std::get_if<Packet>(&event.message)) ports_.prefetch_port(packet->ingress);
    }
  }

  /// Runs one epoch. True if the program is then done.
  bool run(const Router& router, StepTime from, StepTime until) {
    const bool first = from == StepTime{};
    if (!first || !router.health.impairments().empty()) connections_.reroute(router);
    nics_.reroute();
    // A head start lets the senders hear of what begins at time zero.
    run_engine(first ? from - lookahead_ : from, until, [&](Context& context) {
      if (context.self() == conductor_process) conductor_.begin_epoch(context, router, until);
      ports_.begin_epoch(context, router.health);
    });
    if (!from_root(conductor_.cast().is_done())) return false;
    // Duplicates may still be under way, and count too.
    if (until < never<Picoseconds> && !from_root(conductor_.has_stopped()))
      run_engine(until, never<Picoseconds>, [](Context&) {});
    if (from_root(conductor_.has_stopped())) {
      // The background is cut short, and no event ends its queues and stalls.
      engine_.run(*this, lookahead_, from_root(conductor_.cast().end()), StepTime{},
                  [&](Context& context) { ports_.end_run(context); });
    }
    return true;
  }

  NetworkOutcome outcome() {
    NetworkOutcome outcome{conductor_.cast().outcome(team_), PacketReport()};
    outcome.counts = engine_.counts();
    PacketReport& report = *outcome.packets;
    report.counts = counts();
    for (const Ports::Congestion& port : worst_of(team_.gather(ports_.congestion()))) {
      report.congested_links.push_back(port.link);
      report.counts.peak_queue_bytes = std::max<std::uint64_t>(report.counts.peak_queue_bytes, port.peak_queue);
    }
    if (!recorder_) return outcome;
    recorder_->finish(after(StepTime{}, outcome.duration));
    outcome.links = recorder_->link_use();
    report.series = recorder_->series(task_.placement);
    return outcome;
  }

  /// No timer runs for ever, so a run that cannot finish runs out of events, and ends here.
  std::string why_stuck(const Router& router) const {
    if (const std::optional<std::string> deadlock = find_deadlock(task_.program)) return *deadlock;
    if (const std::vector<PortId> cycle = find_cycle(team_.gather(ports_.waits())); !cycle.empty())
      return describe(cycle);
    if (const std::vector<Nics::Stuck> stuck = team_.gather(nics_.stuck()); !stuck.empty())
      return describe(std::ranges::min(stuck, {}, &Nics::Stuck::pair), router);
    if (const std::optional<LinkId> link = from_root(conductor_.scale_up().stuck())) {
      const Part gpu{PartKind::gpu, task_.fabric.inventory().gpu_of(*link).index};
      return name_of(task_.fabric, gpu) + ", or its scale-up, is down for ever";
    }
    return describe_stalled_compute(task_.program, task_.program.actors().ids(), router);
  }

 private:
  /// No estimate can foresee how many packets are sent again, so they are held to the work limit as the run goes.
  template <class Begin>
  void run_engine(StepTime from, StepTime until, Begin begin) {
    engine_.run(*this, lookahead_, from, until, begin);
    for (std::uint64_t repeats = 0; !from_root(conductor_.has_stopped());) {
      const PacketCounts so_far = counts();
      if (std::exchange(repeats, so_far.retransmitted) == so_far.retransmitted) return;
      if (Work{repeats * links_per_repeat}.time() > stage_.spec.work_limit && !from_root(conductor_.cast().is_done())) {
        throw SimulationError(fmt::format(
            "{} packets were sent again while {} arrived, which uses up fabric.packets.work_limit of {}; lose fewer, "
            "or insist by raising it",
            with_commas(repeats), with_commas(so_far.delivered), to_text(stage_.spec.work_limit)));
      }
      engine_.run(*this, lookahead_, from, until, [](Context&) {});
    }
  }

  /// Of all ranks.
  PacketCounts counts() const {
    PacketCounts sum;
    for (const PacketCounts& counts : team_.gather(stage_.thread_counts)) sum += counts;
    return sum;
  }

  template <class T>
  T from_root(T value) const {
    struct Box {
      T value;
    };
    std::vector<Box> boxes{{value}};
    team_.broadcast(boxes);
    return boxes.front().value;
  }

  std::string describe(const std::vector<PortId>& cycle) const {
    std::vector<std::string> names;
    names.reserve(cycle.size());
    for (const PortId port : cycle) names.push_back(map_.name_of(port));
    const bool has_pfc = stage_.spec.flow_control == FlowControl::pfc;
    return fmt::format(
        "{} deadlock: each of these {} links waits for the next, and the last for the first: {}; raise "
        "fabric.packets.{}, or set fabric.packets.flow_control = \"none\"",
        has_pfc ? "PFC" : "credit", cycle.size(), fmt::join(names, ", "), has_pfc ? "buffer" : "credit_buffer");
  }

  std::string describe(const Nics::Stuck& stuck, const Router& router) const {
    const Connection& connection = connections_.of(stuck.pair);
    if (!stuck.gave_up) return describe_lost_path(task_.program, connection.pattern, router);
    return fmt::format("{} went back {} times in a row for packets to {}, and gave up: too many are lost",
                       name_of_host(connection.transfer.from, router), SendSequence::most_futile,
                       name_of_host(connection.transfer.to, router));
  }

  const Team& team_;
  const NetworkTask& task_;
  Health no_faults_;
  Router healthy_;
  PortMap map_;
  Picoseconds lookahead_;
  Connections connections_;
  Partition partition_;
  std::unique_ptr<Recorder> recorder_;
  Stage stage_;
  Nics nics_;
  Ports ports_;
  Conductor conductor_;  // only the root's runs
  PacketEngine engine_;
};

}  // namespace

NetworkOutcome simulate(const Team& team, const NetworkTask& task, const PacketSpec& spec, const FlowOptions& options) {
  if (options.only_actors) throw std::logic_error("the packet model runs whole programs");
  if (const std::optional<std::string> mismatch = find_mismatch(task.program)) throw SimulationError(*mismatch);
  PacketModel model(team, task, spec, options);
  run_epochs(model, task.fabric, task.placement, task.faults);
  return model.outcome();
}

}  // namespace lightcone::packet
