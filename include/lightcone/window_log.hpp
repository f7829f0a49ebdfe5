#pragma once

#include <cstdint>
#include <vector>

namespace lightcone {

/// What each block of processes did in each window. Windows are the same on any layout, so a run on one thread tells
/// what each rank of a larger one would have to do.
struct WindowLog {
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

  std::vector<double> weights;  // of the blocks, by which a partition shares them out
  std::size_t event_bytes = 0;
  std::vector<Window> windows;  // the start of a run counts as one
};

}  // namespace lightcone
