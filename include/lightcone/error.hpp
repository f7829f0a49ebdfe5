#pragma once

#include <stdexcept>

namespace lightcone {

/// Something that the user gave is wrong. The message says where, what, and what to do.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Valid input that cannot be simulated to its end, such as a flow that never gets a path.
class SimulationError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace lightcone
