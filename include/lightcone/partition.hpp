#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lightcone/team.hpp"

namespace lightcone {

using ProcessId = std::uint32_t;

/// Lays the weights end to end, cuts the line into equal shares, and gives each to the share that holds its middle.
std::vector<int> share_out(std::span<const double> weights, int shares);

/// Which rank and thread run which process. Processes come in blocks of 2^block_bits, which stay together.
/// Each rank gets a run of blocks of about equal weight, and so does each of its threads; either may get none.
class Partition {
 public:
  Partition(const Team& team, std::span<const double> block_weights, ProcessId processes, unsigned block_bits);

  /// One block for each process.
  Partition(const Team& team, std::span<const double> weights)
      : Partition(team, weights, static_cast<ProcessId>(weights.size()), 0) {}

  const std::vector<double>& weights() const { return weights_; }
  std::uint32_t block_of(ProcessId process) const { return process >> block_bits_; }
  int rank_of(ProcessId process) const { return ranks_[block_of(process)]; }
  bool is_local(ProcessId process) const { return process >= first_process() && process < end_process(); }

  /// This rank runs the processes from `first_process()` up to `end_process()`.
  ProcessId first_process() const { return first_of(thread_starts_.front()); }
  ProcessId end_process() const { return first_of(thread_starts_.back()); }

  /// Thread t of this rank runs the blocks from `first_block(t)` up to `first_block(t + 1)`.
  std::uint32_t first_block(int thread) const { return thread_starts_[thread]; }
  int thread_of(ProcessId local) const { return threads_[block_of(local) - thread_starts_.front()]; }
  ProcessId first_of(std::uint32_t block) const { return std::min(block << block_bits_, processes_); }

 private:
  ProcessId processes_;
  unsigned block_bits_;
  std::vector<double> weights_;  // of every block
  std::vector<int> ranks_;       // of every block
  std::vector<int> threads_;     // of this rank's blocks
  std::vector<std::uint32_t> thread_starts_;
};

}  // namespace lightcone
