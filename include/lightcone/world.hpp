#pragma once

#include <chrono>
#include <memory>

#include "lightcone/team.hpp"

namespace lightcone {

/// All the ranks that the launcher started, for the life of the program. Without a launcher MPI is never started.
class World {
 public:
  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  const Team& team() const { return team_; }

  /// Throws an InputError if the launcher has started several ranks, and this one takes itself for the only one.
  void check_launcher() const;

  /// Called by a rank that has failed. True if all the others fail too within `patience`, and can end in order.
  bool all_fail(std::chrono::seconds patience) const;

  /// Ends every rank at once.
  [[noreturn]] void abort(int exit_code) const;

 private:
  struct Mpi;
  std::unique_ptr<Mpi> mpi_;
  Team team_;
};

}  // namespace lightcone
