#pragma once

#include <stdexcept>

namespace lightcone {

/// Work that ended early, in order and on all ranks, because of SIGUSR1.
class Stopped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// From now on SIGUSR1 waits to be looked for. Call it before any thread starts, since threads inherit this.
void hold_stop_signal();

/// SIGUSR1 ends the process again, at once if it has come.
void release_stop_signal();

/// Whether it has come to this rank. Any thread may ask.
bool stop_is_signalled();

}  // namespace lightcone
