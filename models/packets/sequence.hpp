#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

/// Go-back-N. A queue pair numbers its packets on from one message to the next.
namespace lightcone::packet {

class SendSequence {
 public:
  /// The message before must have arrived.
  void begin_message(std::uint32_t packets) {
    acknowledge(end_);
    restart(end_);
    end_ += packets;
  }

  bool has_more() const { return next_ < end_ && !gave_up(); }
  bool gave_up() const { return futile_ > most_futile; }
  bool is_unfinished() const { return acknowledged_ < end_; }
  bool is_repeating() const { return next_ < fresh_; }
  bool is_at_last() const { return next_ + 1 == end_; }
  std::uint16_t attempt() const { return attempt_; }

  std::uint32_t take() {
    fresh_ = std::max(fresh_, next_ + 1);
    return next_++;
  }

  /// The receiver has all before `expected`.
  void acknowledge(std::uint32_t expected) {
    if (expected <= acknowledged_) return;
    acknowledged_ = expected;
    next_ = std::max(next_, expected);
    futile_ = 0;
  }

  /// Goes back to a packet that went missing in some attempt. False if it has arrived or been taken up again since.
  bool recover(std::uint32_t sequence, std::uint16_t attempt) {
    if (sequence < acknowledged_ || sequence >= end_ || (attempt != attempt_ && sequence >= restarted_at_))
      return false;
    futile_ = sequence > furthest_loss_ ? 1 : futile_ + 1;
    furthest_loss_ = std::max(furthest_loss_, sequence);
    restart(std::min(next_, sequence));
    return true;
  }

  static constexpr std::uint32_t most_futile = 1000;

 private:
  void restart(std::uint32_t sequence) {
    next_ = restarted_at_ = sequence;
    ++attempt_;
  }

  std::uint32_t next_ = 0;
  std::uint32_t end_ = 0;
  std::uint32_t fresh_ = 0;  // the first that was never sent
  std::uint32_t acknowledged_ = 0;
  std::uint32_t restarted_at_ = 0;
  std::uint32_t furthest_loss_ = 0;
  std::uint32_t futile_ = 0;  // restarts since the last sign of progress
  std::uint16_t attempt_ = 0;
};

class ReceiveSequence {
 public:
  enum class Verdict : std::uint8_t { in_order, early, duplicate, too_early };

  std::uint32_t expected() const { return expected_; }

  /// Keeps a packet that is up to `window` ahead of the one expected.
  Verdict receive(std::uint32_t sequence, std::uint32_t window) {
    if (sequence < expected_) return Verdict::duplicate;
    if (sequence - expected_ > window) return Verdict::too_early;
    if (sequence == expected_) {
      auto kept = early_.begin();
      for (++expected_; kept != early_.end() && *kept == expected_; ++kept) ++expected_;
      early_.erase(early_.begin(), kept);
      return Verdict::in_order;
    }
    const auto place = std::ranges::lower_bound(early_, sequence);
    if (place != early_.end() && *place == sequence) return Verdict::duplicate;
    early_.insert(place, sequence);
    return Verdict::early;
  }

 private:
  std::uint32_t expected_ = 0;
  std::vector<std::uint32_t> early_;  // sorted
};

}  // namespace lightcone::packet
