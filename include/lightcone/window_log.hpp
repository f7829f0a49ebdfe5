#pragma once

#include <cstdint>
#include <vector>

namespace lightcone {

/// Records what each block of processes did in each window. Windows are the same on any number of ranks, so a run on
/// one thread tells what each rank of a larger run would have to do.
struct WindowLog {
  /// A run of consecutive events that one block handled.
  struct Turn {
    std::uint32_t block;
    std::uint64_t events;
  };

  /// An event from one block to another.
  struct Send {
    std::uint32_t from;
    std::uint32_t to;
  };

  struct Window {
    std::vector<Turn> turns;
    std::vector<Send> sends;
  };

  void note_event(std::uint32_t block) {
    std::vector<Turn>& turns = windows.back().turns;
    if (turns.empty() || turns.back().block != block) turns.push_back({block, 0});
    ++turns.back().events;
  }

  void note_send(std::uint32_t from, std::uint32_t to) {
    if (from != to) windows.back().sends.push_back({from, to});
  }

  /// Gives each block's weight, by which a partition shares the blocks out.
  std::vector<double> weights;
  std::size_t event_bytes = 0;
  /// The start of a run, in which processes send their first events, counts as a window.
  std::vector<Window> windows;

  /// A model may log the work that its blocks do side by side before and after the windows, such as setting up. For
  /// each stage of that work, this holds each block's seconds of processor time.
  std::vector<std::vector<double>> stages;
  /// Between those stages, each block sends this many bytes to other blocks.
  std::vector<double> sent_bytes;
  /// Each gathering between the stages gives every rank this many bytes.
  std::vector<double> gathered_bytes;
  /// The windows took this many seconds of processor time.
  double window_seconds = 0;
};

}  // namespace lightcone
