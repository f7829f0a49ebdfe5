#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "lightcone/detail/calendar.hpp"
#include "lightcone/detail/event_queue.hpp"
#include "lightcone/detail/window_sorter.hpp"
#include "lightcone/partition.hpp"
#include "lightcone/team.hpp"
#include "lightcone/time.hpp"
#include "lightcone/window_log.hpp"

namespace lightcone {

/// Counts how the work of a run was shared among ranks. Unlike results, these counts depend on the number of ranks.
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
/// `void handle(Context&, const Message&)`, which several threads call at the same time, for different processes. It
/// may also have `void end_window()`, which every rank's main thread calls when its events of a window are done; and
/// `void anticipate(std::span<const Event<Tick, Message>>) const`, which sees a few events just before their thread
/// runs them, so that it can prefetch their state.
///
/// If a model knows that its processes will send each other nothing for a long time, it can promise so with `Time
/// quiet_until(ProcessId, Time now)`. The engine asks this of each process between two windows. The next window then
/// lasts at least to the earliest answer, and no process may send another an event for a time within it.
template <class Tick, Plain Message>
class Engine {
  using Item = Event<Tick, Message>;
  struct ThreadState;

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
      engine_.deliver(state_, Item{at, at == now_ ? depth_ + 1 : 0, self_, serial, target, message});
    }

    /// Ends the run, on all ranks, once the present window is over.
    void stop() { state_.stop = true; }

   private:
    friend Engine;
    Context(Engine& engine, ThreadState& state, ProcessId self, Time now, std::uint32_t depth)
        : engine_(engine), state_(state), now_(now), self_(self), depth_(depth) {}

    Engine& engine_;
    ThreadState& state_;
    Time now_;
    ProcessId self_;
    std::uint32_t depth_;
  };

  Engine(Team team, Partition partition)
      : team_(std::move(team)),
        partition_(std::move(partition)),
        thread_states_(team_.threads()),
        first_process_(partition_.first_process()),
        serials_(partition_.end_process() - first_process_),
        outgoing_(team_.size()) {
    for (int thread = 0; thread < team_.threads(); ++thread) {
      ThreadState& state = thread_states_[thread];
      state.thread = thread;
      state.first = partition_.first_of(partition_.first_block(thread));
      state.count = partition_.first_of(partition_.first_block(thread + 1)) - state.first;
      for (auto& mail : state.mail) mail.resize(team_.threads());
      state.remote.resize(team_.size());
    }
  }

  /// Calls `begin(context)` for each of this rank's processes at `from`, then runs the events before `until`. Later
  /// events stay pending, and a further call may go on from there with another lookahead. All ranks must call it.
  template <class Model, class Begin>
  void run(Model& model, Tick lookahead, Time from, Time until, Begin begin) {
    if (lookahead <= Tick::zero()) throw std::logic_error("the lookahead must be at least one tick");
    lookahead_ = lookahead;
    horizon_ = from;
    on_threads(true, [&](ThreadState& state) {
      for (ProcessId process = state.first; process < state.first + state.count; ++process) {
        Context context(*this, state, process, from, 0);
        begin(context);
      }
      state.quiet = quiet_until(model, state);
    });
    bool busy = true;
    for (Report all = agree(); all.earliest < until && !all.stop; all = agree()) {
      const bool is_long = all.quiet > all.earliest + lookahead;
      horizon_ = std::min(is_long ? all.quiet : all.earliest + lookahead, until);
      const std::uint64_t before = events();
      on_threads(busy || is_long, [&](ThreadState& state) {
        run_window(model, state);
        state.quiet = quiet_until(model, state);
      });
      if constexpr (requires { model.end_window(); }) model.end_window();
      busy = events() - before >= events_worth_threads;
      ++windows_;
    }
  }

  /// Records the windows that follow. It needs an engine on one thread of one rank.
  void keep_log(WindowLog& log) {
    if (team_.size() > 1 || team_.threads() > 1) throw std::logic_error("only a lone thread can log its windows");
    log.weights = partition_.weights();
    log.event_bytes = sizeof(Item);
    log_ = &log;
  }

  /// Returns the counts of all ranks. All ranks must call it.
  EngineCounts counts() const {
    EngineCounts counts{team_.gather(std::vector{events()}), 0, windows_};
    for (const std::uint64_t sent : team_.gather(std::vector{remote_events_})) counts.remote_events += sent;
    return counts;
  }

 private:
  /// A window with fewer events than this takes less time than waking the threads would.
  static constexpr std::uint64_t events_worth_threads = 64;
  /// A model's `anticipate` sees this many events at a time, and sees them this many events before they run.
  static constexpr std::size_t batch = 16;

  /// Holds the processes and events of one thread. Within a window no other thread touches it, except to collect the
  /// mail that it sent in the window before.
  struct alignas(64) ThreadState {
    int thread = 0;
    ProcessId first = 0;
    ProcessId count = 0;
    Calendar<Tick, Message> calendar;
    WindowSorter<Tick, Message> due;
    /// Holds the events that the running process has sent itself for a time within this window.
    EventQueue<Tick, Message> inserted;
    /// Holds the events for each other thread of this rank. Windows write to the two sets of mailboxes in turn.
    std::array<std::vector<std::vector<Item>>, 2> mail;
    /// Holds the events for each other rank.
    std::vector<std::vector<Item>> remote;
    /// This is the time of the earliest event that the thread holds or has just sent.
    Time earliest = never<Tick>;
    /// This is the earliest time that `quiet_until` gave for one of the thread's processes.
    Time quiet{};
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

  void deliver(ThreadState& from, const Item& event) {
    if (log_ != nullptr) log_->note_send(partition_.block_of(event.sender), partition_.block_of(event.target));
    if (event.time < horizon_) {
      from.inserted.push(event);
    } else if (event.target - from.first < from.count) {
      from.calendar.push(event);
    } else {
      send_away(from, event);
    }
  }

  void send_away(ThreadState& from, const Item& event) {
    from.earliest = std::min(from.earliest, event.time);
    if (partition_.is_local(event.target)) {
      from.mail[turn_][partition_.thread_of(event.target)].push_back(event);
    } else {
      from.remote[partition_.rank_of(event.target)].push_back(event);
    }
  }

  /// Calls `work` with each thread's state, after handing it the mail of the last window.
  template <class Work>
  void on_threads(bool threaded, Work work) {
    turn_ = 1 - turn_;
    if (log_ != nullptr) log_->windows.emplace_back();
    const auto run_thread = [&](std::size_t thread) {
      ThreadState& state = thread_states_[thread];
      for (ThreadState& sender : thread_states_) {
        std::vector<Item>& mail = sender.mail[1 - turn_][thread];
        for (const Item& event : mail) state.calendar.push(event);
        mail.clear();
      }
      state.earliest = never<Tick>;
      work(state);
      state.earliest = std::min(state.earliest, state.calendar.next_time());
    };
    if (threaded && thread_states_.size() > 1) {
      team_.parallel(thread_states_.size(), run_thread);
    } else {
      for (std::size_t thread = 0; thread < thread_states_.size(); ++thread) run_thread(thread);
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
  void run_window(Model& model, ThreadState& state) {
    const auto handle = [&](const Item& event) {
      Context context(*this, state, event.target, event.time, event.depth);
      model.handle(context, event.message);
      ++state.events;
      if (log_ != nullptr) log_->note_event(partition_.block_of(event.target));
    };
    state.calendar.take_before(horizon_, [&](const Item& event) { state.due.add(event); });
    const std::span<const Item> line = state.due.sort(state.first, state.count);
    anticipate(model, line, 0);
    for (std::size_t next = 1; next <= line.size(); ++next) {
      if (next % batch == 1) anticipate(model, line, next - 1 + batch);
      handle(line[next - 1]);
      while (!state.inserted.empty() && (next == line.size() || state.due.precedes(state.inserted.top(), line[next])))
        handle(state.inserted.pop());
    }
  }

  template <class Model>
  Time quiet_until(Model& model, const ThreadState& state) const {
    if constexpr (requires { model.quiet_until(state.first, horizon_); }) {
      Time quiet = never<Tick>;
      for (ProcessId process = state.first; process < state.first + state.count; ++process)
        quiet = std::min(quiet, model.quiet_until(process, horizon_));
      return quiet;
    }
    return horizon_;
  }

  /// Moves events between ranks, and returns one report that combines those of all ranks.
  Report agree() {
    Report all{never<Tick>, never<Tick>, 0, false, false};
    for (ThreadState& state : thread_states_) {
      all.earliest = std::min(all.earliest, state.earliest);
      all.quiet = std::min(all.quiet, state.quiet);
      all.stop |= std::exchange(state.stop, false);
    }
    if (team_.size() > 1) exchange(all);
    return all;
  }

  void exchange(Report& all) {
    for (int rank = 0; rank < team_.size(); ++rank) {
      outgoing_[rank].clear();
      for (ThreadState& state : thread_states_) {
        outgoing_[rank].insert(outgoing_[rank].end(), state.remote[rank].begin(), state.remote[rank].end());
        state.remote[rank].clear();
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
      thread_states_.front().mail[turn_][partition_.thread_of(event.target)].push_back(event);
    }
  }

  std::uint64_t events() const {
    std::uint64_t sum = 0;
    for (const ThreadState& state : thread_states_) sum += state.events;
    return sum;
  }

  Team team_;
  Partition partition_;
  std::vector<ThreadState> thread_states_;
  ProcessId first_process_;
  /// Counts the events that each of this rank's processes has sent.
  std::vector<std::uint64_t> serials_;
  std::vector<std::vector<Item>> outgoing_;
  Tick lookahead_{};
  Time horizon_{};  // the end of the present window
  int turn_ = 0;
  WindowLog* log_ = nullptr;
  std::uint64_t remote_events_ = 0;
  std::uint64_t windows_ = 0;
};

}  // namespace lightcone
