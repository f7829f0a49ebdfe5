#include "network/max_min.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "lightcone/id.hpp"

namespace lightcone {

MaxMin::Index MaxMin::add_variable() {
  variables_.emplace_back();
  return size32(variables_) - 1;
}

void MaxMin::add_constraint(double capacity, std::span<const Term> variables) {
  for (const Term& term : variables) variables_[term.index].constraints.push_back({size32(constraints_), term.share});
  constraints_.push_back({capacity, {}});
  crowding_.push_back(Crowding::none);
}

void MaxMin::activate(Index variable, double cap) {
  Variable& state = variables_[variable];
  state.active = true;
  state.ceiling = state.cap = state.rate = cap;
  bool crowds = false;
  for (const Term& term : state.constraints) {
    constraints_[term.index].users.push_back({variable, term.share});
    crowds |= crowding_[term.index] == Crowding::crowded || tally(term.index);
  }
  if (crowds) open(variable);
}

void MaxMin::deactivate(Index variable) {
  variables_[variable].active = false;
  set_bottleneck(variables_[variable], none);
  for (const Term& term : variables_[variable].constraints) {
    Terms& users = constraints_[term.index].users;
    *std::ranges::find(users, variable, &Term::index) = users.back();
    users.pop_back();
    if (crowding_[term.index] == Crowding::none) continue;
    tally(term.index);
    for (const Term& user : users) {
      if (variables_[user.index].bottleneck == term.index) open(user.index);
    }
  }
}

void MaxMin::set_cap(Index variable, double cap) {
  Variable& state = variables_[variable];
  if (cap > state.ceiling) {
    state.ceiling = cap;
    for (const Term& term : state.constraints) tally(term.index);
  }
  const double before = std::exchange(state.cap, cap);
  const bool stays_above_rate = std::min(before, cap) > state.rate * (1 + tolerance);
  if (cap != before && !stays_above_rate) open(variable);
}

std::span<const MaxMin::Index> MaxMin::solve() {
  std::erase_if(open_, [&](Index variable) { return !(variables_[variable].open = variables_[variable].active); });
  for (std::size_t filled = 0; filled < open_.size();) {
    filled = open_.size();
    fill();
    for (const Index constraint : touched_) widen(constraint);
  }
  for (const Index variable : open_) variables_[variable].open = false;
  solved_.swap(open_);
  open_.clear();
  return solved_;
}

void MaxMin::open(Index variable) {
  if (!std::exchange(variables_[variable].open, true)) open_.push_back(variable);
}

bool MaxMin::tally(Index constraint) {
  double demand = 0;
  for (const Term& user : constraints_[constraint].users) demand += user.share * variables_[user.index].ceiling;
  const bool crowded = demand > constraints_[constraint].capacity * (1 + tolerance);
  crowding_[constraint] = crowded ? Crowding::crowded : Crowding::none;
  return crowded;
}

void MaxMin::set_bottleneck(Variable& variable, Index bottleneck) {
  if (variable.bottleneck != none) --constraints_[variable.bottleneck].stopped;
  if (bottleneck != none) ++constraints_[bottleneck].stopped;
  variable.bottleneck = bottleneck;
}

void MaxMin::begin_fill() {
  double highest = 0;
  touched_.clear();
  limits_.clear();
  for (const Index index : open_) {
    Variable& variable = variables_[index];
    variable.rising = true;
    limits_.push_back({variable.cap * (1 + tolerance), none, index});
    highest = std::max(highest, limits_.back().level);
    for (const Term& term : variable.constraints) {
      if (crowding_[term.index] != Crowding::crowded) continue;
      crowding_[term.index] = Crowding::touched;
      touched_.push_back(term.index);
    }
  }
  for (const Index index : touched_) {
    Constraint& constraint = constraints_[index];
    crowding_[index] = Crowding::crowded;
    constraint.room = constraint.capacity;
    constraint.weight = 0;
    for (const Term& user : constraint.users) {
      if (variables_[user.index].rising) {
        constraint.weight += user.share;
        ++constraint.rising;
      } else {
        constraint.room -= user.share * variables_[user.index].rate;
      }
    }
    const double level = std::max(constraint.room, 0.0) / constraint.weight;
    if (level <= highest) limits_.push_back({level, index, none});
  }
  std::ranges::make_heap(limits_, std::greater{});
}

/// Raises all open variables together, and fixes each at the first limit that it meets. Fixing one can only raise
/// other limits, so those are brought up to date when they reach the top of the heap.
void MaxMin::fill() {
  begin_fill();
  for (std::size_t rising = open_.size(); rising > 0;) {
    std::ranges::pop_heap(limits_, std::greater{});
    const Limit limit = limits_.back();
    limits_.pop_back();
    const auto stop = [&](Index variable) {
      if (!variables_[variable].rising) return;
      fix(variable, std::min(limit.level, variables_[variable].cap), limit.constraint);
      --rising;
    };
    if (limit.constraint == none) {
      stop(limit.variable);
      continue;
    }
    const Constraint& constraint = constraints_[limit.constraint];
    if (constraint.rising == 0) continue;
    if (const double level = constraint.room / constraint.weight; level > limit.level) {
      limits_.push_back({level, limit.constraint, none});
      std::ranges::push_heap(limits_, std::greater{});
    } else {
      for (const Term& user : constraint.users) stop(user.index);
    }
  }
}

void MaxMin::fix(Index variable, double rate, Index bottleneck) {
  Variable& state = variables_[variable];
  state.rising = false;
  state.rate = rate;
  set_bottleneck(state, bottleneck);
  for (const Term& term : state.constraints) {
    if (crowding_[term.index] == Crowding::none) continue;
    Constraint& constraint = constraints_[term.index];
    constraint.room -= term.share * rate;
    constraint.weight -= term.share;
    --constraint.rising;
  }
}

void MaxMin::widen(Index index) {
  const Constraint& constraint = constraints_[index];
  if (constraint.stopped == 0) return;
  double fastest = 0;
  double slowest_stopped = std::numeric_limits<double>::infinity();
  for (const Term& user : constraint.users) {
    const Variable& variable = variables_[user.index];
    fastest = std::max(fastest, variable.rate);
    if (variable.bottleneck == index) slowest_stopped = std::min(slowest_stopped, variable.rate);
  }
  const bool full = constraint.room <= constraint.capacity * tolerance;
  if (full && fastest <= slowest_stopped * (1 + tolerance)) return;
  for (const Term& user : constraint.users) {
    const Variable& variable = variables_[user.index];
    if (variable.bottleneck == index || (full && variable.rate > slowest_stopped * (1 + tolerance))) open(user.index);
  }
}

}  // namespace lightcone
