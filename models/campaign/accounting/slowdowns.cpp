// This file adds each change of a worker's step time to the account of its cause.

#include "campaign/accounting/slowdowns.hpp"

#include <algorithm>
#include <utility>

namespace lightcone {

void Slowdowns::note_moves(Seconds change, std::span<const Culprit> displacing, Blame otherwise) {
  for (Slowdown& slowdown : slowdowns_) {
    if (!slowdown.by_moves || std::ranges::count(displacing, slowdown.culprit) > 0) continue;
    // Work that stays away after its repair is still slow because of that fault.
    if (displacing.empty() && slowdown.time > Seconds{}) otherwise = slowdown.culprit;
    change += std::exchange(slowdown.time, {});
  }
  Blame culprit = displacing.empty() ? otherwise : displacing.back();
  if (!culprit) culprit = shares().largest();
  if (culprit) add(change, *culprit, true);
}

BlameShares Slowdowns::shares() const {
  std::vector<BlameShares::Share> parts;
  parts.reserve(slowdowns_.size());
  for (const Slowdown& slowdown : slowdowns_) parts.push_back({slowdown.culprit, slowdown.time.count()});
  return BlameShares(parts);
}

Seconds Slowdowns::by_moves() const {
  Seconds sum{};
  for (const Slowdown& slowdown : slowdowns_) sum += slowdown.by_moves ? slowdown.time : Seconds{};
  return sum;
}

void Slowdowns::add(Seconds change, Culprit culprit, bool by_moves) {
  auto own = std::ranges::find_if(slowdowns_, [&](const Slowdown& slowdown) {
    return slowdown.culprit.cause == culprit.cause && slowdown.by_moves == by_moves;
  });
  if (own == slowdowns_.end()) own = slowdowns_.insert(own, {culprit, by_moves, {}});
  own->time += change;
  while (own->time < Seconds{}) {
    const Seconds rest = std::exchange(own->time, {});
    own = std::ranges::max_element(slowdowns_, {}, &Slowdown::time);
    if (own->time <= Seconds{}) return;
    own->time += rest;
  }
}

}  // namespace lightcone
