#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "lightcone/calendar.hpp"
#include "lightcone/event_queue.hpp"
#include "lightcone/line_up.hpp"
#include "lightcone/partition.hpp"
#include "lightcone/team.hpp"
#include "lightcone/time.hpp"
#include "lightcone/window_log.hpp"

namespace lightcone {

/// How a run was shared out. Unlike results, these differ between layouts.
struct EngineCounts {
  std::vector<std::uint64_t> events_per_rank;
  std::uint64_t remote_events = 0;
  std::uint64_t windows = 0;

  void operator+=(const EngineCounts& other) {
    events_per_rank.resize(other.events_per_rank.size());
    std::ranges::transform(events_per_rank, other.events_per_rank, events_per_rank.begin(), std::plus{});
    remote_events += other.remote_events;
    windows += other.windows;
  }
};

/// A conservative parallel discrete-event engine.
///
/// 1. A process changes only its own state, and reaches others only by events.
/// 2. An event for another process lies at least the lookahead ahead. So all events before the earliest pending
///    time plus the lookahead are independent between processes: they are one window.
/// 3. A process gets its events in the order of (time, zero-delay depth, sender, sender's serial).
///
/// Results are therefore the same on any number of ranks and threads. A model is a type with
/// `void handle(Context&, const Message&)`, which threads call at once for different processes. It may also have
/// `void end_window()`, which every rank's main thread calls when its events of a window are done; and
/// `void anticipate(std::span<const Event<Tick, Message>>) const`, which sees a few events just before their thread
/// runs them, so that it can prefetch their state.
///
/// A model that knows its processes to keep to themselves for long has `Time quiet_until(ProcessId, Time now)`, which
/// is asked of each between two windows. The next window then lasts at least to the earliest answer, and no process
/// may send another an event for a time within it.
template <class Tick, Plain Message>
class Engine {
  using Item = Event<Tick, Message>;
  struct Worker;

 public:
  using Time = Instant<Tick>;

  /// What a process sees of the engine while it runs.
  class Context {
   public:
    Time now() const { return now_; }
    ProcessId self() const { return self_; }
    Tick lookahead() const { return engine_.lookahead_; }

    void send(ProcessId target, Time at, const Message& message) {
      if (at < (target == self_ ? now_ : std::max(now_ + lookahead(), engine_.horizon_))) {
        throw std::logic_error("an event was sent into the past, or to another process inside the lookahead");
      }
      if (at >= never<Tick>) return;
      const std::uint64_t serial = engine_.serials_[self_ - engine_.first_process_]++;
      engine_.deliver(worker_, Item{at, at == now_ ? depth_ + 1 : 0, self_, serial, target, message});
    }

    /// Ends the run, on all ranks, with the present window.
    void stop() { worker_.stop = true; }

   private:
    friend Engine;
    Context(Engine& engine, Worker& worker, ProcessId self, Time now, std::uint32_t depth)
        : engine_(engine), worker_(worker), now_(now), self_(self), depth_(depth) {}

    Engine& engine_;
    Worker& worker_;
    Time now_;
    ProcessId self_;
    std::uint32_t depth_;
  };

  Engine(Team team, Partition partition)
      : team_(std::move(team)),
        partition_(std::move(partition)),
        workers_(team_.threads()),
        first_process_(partition_.first_process()),
        serials_(partition_.end_process() - first_process_),
        outgoing_(team_.size()) {
    for (int thread = 0; thread < team_.threads(); ++thread) {
      Worker& worker = workers_[thread];
      worker.thread = thread;
      worker.first = partition_.first_of(partition_.first_block(thread));
      worker.count = partition_.first_of(partition_.first_block(thread + 1)) - worker.first;
      for (auto& mail : worker.mail) mail.resize(team_.threads());
      worker.remote.resize(team_.size());
    }
  }

  /// Calls `begin(context)` for each of this rank's processes at `from`, then runs the events before `until`.
  /// Later ones stay pending, and a further call may go on from there with another lookahead. Collective.
  template <class Model, class Begin>
  void run(Model& model, Tick lookahead, Time from, Time until, Begin begin) {
    if (lookahead <= Tick::zero()) throw std::logic_error("the lookahead must be at least one tick");
    lookahead_ = lookahead;
    horizon_ = from;
    on_workers(true, [&](Worker& worker) {
      for (ProcessId process = worker.first; process < worker.first + worker.count; ++process) {
        Context context(*this, worker, process, from, 0);
        begin(context);
      }
      worker.quiet = quiet_until(model, worker);
    });
    bool busy = true;
    for (Report all = agree(); all.earliest < until && !all.stop; all = agree()) {
      const bool is_long = all.quiet > all.earliest + lookahead;
      horizon_ = std::min(is_long ? all.quiet : all.earliest + lookahead, until);
      const std::uint64_t before = events();
      on_workers(busy || is_long, [&](Worker& worker) {
        run_window(model, worker);
        worker.quiet = quiet_until(model, worker);
      });
      if constexpr (requires { model.end_window(); }) model.end_window();
      busy = events() - before >= events_worth_threads;
      ++windows_;
    }
  }

  /// Records the windows that follow. It needs an engine on one thread of one rank.
  void keep_log(WindowLog& log) {
    if (team_.size() > 1 || team_.threads() > 1) throw std::logic_error("only a lone thread can log its windows");
    log = {partition_.weights(), sizeof(Item), {}};
    log_ = &log;
  }

  /// Collective.
  EngineCounts counts() const {
    EngineCounts counts{team_.gather(std::vector{events()}), 0, windows_};
    for (const std::uint64_t sent : team_.gather(std::vector{remote_events_})) counts.remote_events += sent;
    return counts;
  }

 private:
  /// Waking the threads costs more than a window with fewer events takes.
  static constexpr std::uint64_t events_worth_threads = 64;
  /// A model anticipates this many at a time, and as far ahead.
  static constexpr std::size_t batch = 16;

  /// One thread's share. Only that thread touches it within a window, but for last window's mail.
  struct alignas(64) Worker {
    int thread = 0;
    ProcessId first = 0;
    ProcessId count = 0;
    Calendar<Tick, Message> calendar;
    LineUp<Tick, Message> due;
    EventQueue<Tick, Message> inserted;                  // what the running process sent itself for this window
    std::array<std::vector<std::vector<Item>>, 2> mail;  // to each other thread; windows use the two in turn
    std::vector<std::vector<Item>> remote;               // to each other rank
    Time earliest = never<Tick>;                         // of what it holds or has just sent
    Time quiet{};                                        // the earliest of its processes' promises
    std::uint64_t events = 0;
    bool stop = false;
  };

  /// What one rank tells another between two windows.
  struct Report {
    Time earliest;
    Time quiet;
    int events_for_you;
    bool sends_any;
    bool stop;
  };

  void deliver(Worker& from, const Item& event) {
    if (log_ != nullptr) log_->note_send(partition_.block_of(event.sender), partition_.block_of(event.target));
    if (event.time < horizon_) {
      from.inserted.push(event);
    } else if (event.target - from.first < from.count) {
      from.calendar.push(event);
    } else {
      send_away(from, event);
    }
  }

  void send_away(Worker& from, const Item& event) {
    from.earliest = std::min(from.earliest, event.time);
    if (partition_.is_local(event.target)) {
      from.mail[turn_][partition_.thread_of(event.target)].push_back(event);
    } else {
      from.remote[partition_.rank_of(event.target)].push_back(event);
    }
  }

  template <class Work>
  void on_workers(bool threaded, Work work) {
    turn_ = 1 - turn_;
    if (log_ != nullptr) log_->windows.emplace_back();
    const auto take_turn = [&](std::size_t thread) {
      Worker& worker = workers_[thread];
      for (Worker& sender : workers_) {
        std::vector<Item>& mail = sender.mail[1 - turn_][thread];
        for (const Item& event : mail) worker.calendar.push(event);
        mail.clear();
      }
      worker.earliest = never<Tick>;
      work(worker);
      worker.earliest = std::min(worker.earliest, worker.calendar.next_time());
    };
    if (threaded && workers_.size() > 1) {
      team_.parallel(workers_.size(), take_turn);
    } else {
      for (std::size_t thread = 0; thread < workers_.size(); ++thread) take_turn(thread);
    }
  }

  template <class Model>
  void anticipate(const Model& model, std::span<const Item> line, std::size_t from) const {
    if (from >= line.size()) return;
    const std::span<const Item> events = line.subspan(from, std::min(batch, line.size() - from));
    for (const Item& event : events) prefetch(&serials_[event.target - first_process_]);
    if constexpr (requires { model.anticipate(events); }) model.anticipate(events);
  }

  template <class Model>
  void run_window(Model& model, Worker& worker) {
    const auto handle = [&](const Item& event) {
      Context context(*this, worker, event.target, event.time, event.depth);
      model.handle(context, event.message);
      ++worker.events;
      if (log_ != nullptr) log_->note_event(partition_.block_of(event.target));
    };
    worker.calendar.take_before(horizon_, [&](const Item& event) { worker.due.add(event); });
    const std::span<const Item> line = worker.due.sort(worker.first, worker.count);
    anticipate(model, line, 0);
    for (std::size_t next = 1; next <= line.size(); ++next) {
      if (next % batch == 1) anticipate(model, line, next - 1 + batch);
      handle(line[next - 1]);
      while (!worker.inserted.empty() &&
             (next == line.size() || worker.due.precedes(worker.inserted.top(), line[next])))
        handle(worker.inserted.pop());
    }
  }

  template <class Model>
  Time quiet_until(Model& model, const Worker& worker) const {
    if constexpr (requires { model.quiet_until(worker.first, horizon_); }) {
      Time quiet = never<Tick>;
      for (ProcessId process = worker.first; process < worker.first + worker.count; ++process)
        quiet = std::min(quiet, model.quiet_until(process, horizon_));
      return quiet;
    }
    return horizon_;
  }

  /// Moves events between ranks, and returns the report of all together.
  Report agree() {
    Report all{never<Tick>, never<Tick>, 0, false, false};
    for (Worker& worker : workers_) {
      all.earliest = std::min(all.earliest, worker.earliest);
      all.quiet = std::min(all.quiet, worker.quiet);
      all.stop |= std::exchange(worker.stop, false);
    }
    if (team_.size() > 1) exchange(all);
    return all;
  }

  void exchange(Report& all) {
    for (int rank = 0; rank < team_.size(); ++rank) {
      outgoing_[rank].clear();
      for (Worker& worker : workers_) {
        outgoing_[rank].insert(outgoing_[rank].end(), worker.remote[rank].begin(), worker.remote[rank].end());
        worker.remote[rank].clear();
      }
      remote_events_ += outgoing_[rank].size();
      all.sends_any |= !outgoing_[rank].empty();
    }
    std::vector<Report> reports(team_.size(), all);
    for (int rank = 0; rank < team_.size(); ++rank) {
      reports[rank].events_for_you = static_cast<int>(outgoing_[rank].size());
    }
    std::vector<int> incoming;
    for (const Report& report : team_.trade(std::move(reports))) {
      all = {std::min(all.earliest, report.earliest), std::min(all.quiet, report.quiet), 0,
             all.sends_any || report.sends_any, all.stop || report.stop};
      incoming.push_back(report.events_for_you);
    }
    if (!all.sends_any) return;
    for (const Item& event : team_.exchange(outgoing_, incoming)) {
      workers_.front().mail[turn_][partition_.thread_of(event.target)].push_back(event);
    }
  }

  std::uint64_t events() const {
    std::uint64_t sum = 0;
    for (const Worker& worker : workers_) sum += worker.events;
    return sum;
  }

  Team team_;
  Partition partition_;
  std::vector<Worker> workers_;
  ProcessId first_process_;
  std::vector<std::uint64_t> serials_;  // of this rank's processes
  std::vector<std::vector<Item>> outgoing_;
  Tick lookahead_{};
  Time horizon_{};  // the end of the present window
  int turn_ = 0;
  WindowLog* log_ = nullptr;
  std::uint64_t remote_events_ = 0;
  std::uint64_t windows_ = 0;
};

}  // namespace lightcone
