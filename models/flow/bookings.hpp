// Lets a phase that meets no other run without the max-min solver, and without an event for its start.

#pragma once

#include <span>
#include <vector>

#include "lightcone/lists.hpp"
#include "lightcone/prefetch.hpp"
#include "program/max_min.hpp"
#include "program/step_time.hpp"

namespace lightcone {

/// Two of the solver's variables are **rivals** if they share a constraint. A variable with few rivals may **book** the
/// time that its run takes alone, if no rival is in the solver or has booked any of that time. Most sends between
/// pipeline stages do. A variable that enters the solver cancels its rivals' bookings, and those rivals then follow it
/// there. So every rate is the same as if all runs had been in the solver.
class Bookings {
 public:
  using Index = MaxMin::Index;

  /// A run whose booking was cancelled, and when it starts.
  struct Cancelled {
    Index variable;
    std::uint32_t run;
    StepTime from;
  };

  Bookings() = default;
  /// `may_book` has an entry for each variable, and `constraints` lists the users of each constraint.
  Bookings(const std::vector<bool>& may_book, const Lists<MaxMin::Term>& constraints);

  /// Returns false if the run must enter the solver.
  bool book(Index variable, std::uint32_t run, StepTime from, StepTime until) {
    Entry& entry = entries_[variable];
    if (!entry.may_book || entry.state != State::idle) return false;
    for (const Index rival : rivals_of(entry)) {
      const Entry& other = entries_[rival];
      if (other.state == State::solving || (other.state == State::booked && other.from <= until && from <= other.until))
        return false;
    }
    entry.state = State::booked;
    entry.run = run;
    entry.from = from;
    entry.until = until;
    return true;
  }

  /// Ends a run that was booked. Returns false if it was not, or if its booking was cancelled.
  bool release(Index variable) {
    if (entries_[variable].state != State::booked) return false;
    entries_[variable].state = State::idle;
    return true;
  }

  /// Returns true if a later run than this one is booked.
  bool is_overtaken(Index variable, std::uint32_t run) const {
    return entries_[variable].state == State::booked && entries_[variable].run > run;
  }

  /// Notes that a variable enters the solver, and adds the bookings that this cancels to a list.
  void enter(Index variable, std::vector<Cancelled>& cancelled);
  void leave(Index variable) { entries_[variable].state = State::idle; }

  void anticipate(Index variable) const { prefetch(&entries_[variable]); }

 private:
  enum class State : std::uint8_t { idle, booked, solving };

  struct alignas(32) Entry {
    State state = State::idle;
    bool may_book = false;
    std::uint32_t run = 0;
    StepTime from{};
    StepTime until{};
    /// Two rivals are listed only if one of them may book.
    Index first_rival = 0;
    Index rivals = 0;
  };

  std::span<const Index> rivals_of(const Entry& entry) const {
    return {rivals_.data() + entry.first_rival, entry.rivals};
  }

  std::vector<Entry> entries_;
  std::vector<Index> rivals_;
};

}  // namespace lightcone
