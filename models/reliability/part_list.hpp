// This file lists many parts of one kind in little memory.

#pragma once

#include <cstdint>
#include <vector>

namespace lightcone {

/// The parts of one kind in one region. Each has its index among all of its kind, and the key of its random streams.
/// In a regular fabric both go up by even strides for long runs, so only those runs are kept.
class PartList {
 public:
  /// The parts in the order in which they were added.
  struct Expanded {
    std::vector<std::uint64_t> keys;
    std::vector<std::uint32_t> indices;
  };

  void add(std::uint64_t key, std::uint32_t index);
  std::size_t size() const { return size_; }
  Expanded expand() const;

 private:
  /// Strides wrap around, so they may also go down.
  struct Run {
    std::uint64_t key;
    std::uint64_t key_stride;
    std::uint32_t index;
    std::uint32_t index_stride;
    std::uint32_t count;
  };

  std::vector<Run> runs_;
  std::size_t size_ = 0;
};

}  // namespace lightcone
