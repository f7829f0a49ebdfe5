#pragma once

#include <boost/mpi/communicator.hpp>

#include "lightcone/team.hpp"

namespace lightcone {

struct Team::Communicator {
  boost::mpi::communicator mpi;
  std::function<void()> meanwhile;  // if set, is called before each trade, and so at least once a window
};

}  // namespace lightcone
