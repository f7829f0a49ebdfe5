#pragma once

#include <boost/mpi/communicator.hpp>

#include "lightcone/team.hpp"

namespace lightcone {

struct Team::Communicator {
  boost::mpi::communicator mpi;
};

}  // namespace lightcone
