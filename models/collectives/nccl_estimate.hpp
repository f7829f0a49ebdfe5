// NCCL's own estimate of a collective's time, by which it chooses the algorithm and the protocol. The estimate is
// latency + size / rate, with the figures and rules of graph/tuning.cc in NCCL 2.28. It only chooses: the time of what
// it chose is simulated, and may be far from the estimate.

#pragma once

#include <optional>
#include <vector>

#include "collectives/plan.hpp"

namespace lightcone {

/// Returns true if NCCL runs the call. It has no algorithm for a torus.
inline bool follows_nccl(const Call& call) {
  return call.transport().tuning != Transport::Tuning::fastest && !call.shape.torus;
}

/// Returns true if the hardware between the group's GPUs allows a protocol.
bool allows(const Call& call, Protocol protocol);

class NcclEstimate {
 public:
  /// The estimate has no options for an all-to-all, or for a call that does not follow NCCL.
  explicit NcclEstimate(const Call& call);

  /// Returns the option with the least estimate, among those of `wanted`, or among all under `auto`. It returns nothing
  /// if NCCL has no such option.
  std::optional<Choice> choose(Algorithm wanted, Bytes size) const;

  /// One way to run the collective. As in NCCL's source, the latency is in µs, and the buffer's rate in GB/s.
  struct Option {
    Choice choice;
    double latency;
    double rate;
    /// The latency is this many times longer for a buffer of `plateau_size` or more.
    double plateau = 1;
    Bytes plateau_size{};
    /// If this is set, the rate is lower for buffers of a middling size.
    bool sags = false;
  };

  const std::vector<Option>& options() const { return options_; }

 private:
  std::vector<Option> options_;
};

}  // namespace lightcone
