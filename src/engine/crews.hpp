#pragma once

#include <functional>
#include <memory>

#include "lightcone/team.hpp"

namespace lightcone {

/// The world's ranks in equal groups, which take numbered tasks as they become free. A crew of several ranks does one
/// task at a time, and a crew of one rank a task on each thread.
class Crews {
 public:
  using Task = std::function<void(const Team& team, std::size_t number)>;

  /// Collective.
  Crews(const Team& world, int ranks_each);
  Crews(const Crews&) = delete;
  Crews& operator=(const Crews&) = delete;
  ~Crews();

  /// How many tasks can run at once.
  std::size_t hands() const { return hands_; }

  /// Runs the tasks below `count`, which begin in order. Once any rank `wants_stop`, no more are given out. Collective.
  void share_out(std::size_t count, const Task& task, const std::function<bool()>& wants_stop);

 private:
  class Dispenser;

  void work(const Team& team, const Task& task, const std::function<bool()>& wants_stop);

  std::size_t crews_;
  std::unique_ptr<Dispenser> dispenser_;
  Team crew_;
  std::size_t hands_ = 0;
};

}  // namespace lightcone
