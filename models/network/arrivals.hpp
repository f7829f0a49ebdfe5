#pragma once

#include "network/fifo.hpp"
#include "network/messages.hpp"

namespace lightcone {

/// The posts so far for the coming uses of a channel.
class Arrivals {
 public:
  struct Entry {
    std::uint32_t posts = 0;
    std::uint32_t operation = 0;
    StepTime latest{};
  };

  std::uint32_t next_use() const { return next_use_; }
  Entry next() const { return entries_.empty() ? Entry{} : entries_.front(); }

  const Entry& add(std::uint32_t use, std::uint32_t posts, std::uint32_t operation, StepTime at) {
    while (entries_.size() <= use - next_use_) entries_.push_back({});
    Entry& entry = entries_[use - next_use_];
    return entry = {entry.posts + posts, operation, std::max(entry.latest, at)};
  }

  /// Goes on to the use after the next.
  void pop() {
    if (!entries_.empty()) entries_.pop_front();
    ++next_use_;
  }

 private:
  Fifo<Entry> entries_;
  std::uint32_t next_use_ = 0;
};

}  // namespace lightcone
