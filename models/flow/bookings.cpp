// Lists the rivals of each variable that has few, and cancels their bookings.

#include "flow/bookings.hpp"

#include <algorithm>
#include <utility>

namespace lightcone {

Bookings::Bookings(const std::vector<bool>& may_book, const Lists<MaxMin::Term>& constraints)
    : entries_(may_book.size()) {
  // With more rivals than this, looking at them all costs as much as the solver does.
  constexpr std::size_t most_rivals = 32;
  std::vector<std::size_t> meetings(may_book.size());
  for (std::uint32_t constraint = 0; constraint < constraints.size(); ++constraint) {
    for (const MaxMin::Term& user : constraints[constraint]) meetings[user.index] += constraints[constraint].size() - 1;
  }
  for (Index variable = 0; variable < entries_.size(); ++variable)
    entries_[variable].may_book = may_book[variable] && meetings[variable] <= most_rivals;

  std::vector<std::pair<std::uint32_t, Index>> pairs;
  for (std::uint32_t constraint = 0; constraint < constraints.size(); ++constraint) {
    for (const MaxMin::Term& user : constraints[constraint]) {
      if (!entries_[user.index].may_book) continue;
      for (const MaxMin::Term& rival : constraints[constraint]) {
        if (rival.index != user.index) pairs.emplace_back(user.index, rival.index);
        if (!entries_[rival.index].may_book) pairs.emplace_back(rival.index, user.index);
      }
    }
  }
  const Lists<Index> rivals(entries_.size(), pairs);
  for (Index variable = 0; variable < entries_.size(); ++variable) {
    entries_[variable].first_rival = size32(rivals_);
    entries_[variable].rivals = size32(rivals[variable]);
    rivals_.insert(rivals_.end(), rivals[variable].begin(), rivals[variable].end());
  }
}

void Bookings::enter(Index variable, std::vector<Cancelled>& cancelled) {
  entries_[variable].state = State::solving;
  for (const Index rival : rivals_of(entries_[variable])) {
    if (release(rival)) cancelled.push_back({rival, entries_[rival].run, entries_[rival].from});
  }
}

}  // namespace lightcone
