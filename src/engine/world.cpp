#include "engine/world.hpp"

#include <omp.h>

#include <algorithm>
#include <array>
#include <boost/mpi/environment.hpp>
#include <cstdlib>
#include <thread>

#include "engine/communicator.hpp"

namespace lightcone {
namespace {

namespace mpi = boost::mpi;

bool launched() {
  constexpr std::array marks{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"};
  return std::ranges::any_of(marks, [](const char* name) { return std::getenv(name) != nullptr; });
}

/// What OMP_NUM_THREADS asks for, or else this rank's share of its machine.
int default_threads(const mpi::communicator& world) {
  MPI_Comm shared{};
  MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared);
  const int neighbours = mpi::communicator(shared, mpi::comm_take_ownership).size();
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return omp_get_max_threads();
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / neighbours, 1, omp_get_max_threads());
}

}  // namespace

struct World::Mpi {
  mpi::environment environment{mpi::threading::funneled};
  mpi::communicator world;
  mpi::communicator failures{world, mpi::comm_duplicate};  // apart, since other ranks may be in mid-collective
};

World::World() : team_(omp_get_max_threads()) {
  if (!launched()) return;
  mpi_ = std::make_unique<Mpi>();
  team_ = Team(std::make_shared<Team::Communicator>(mpi_->world), default_threads(mpi_->world));
}

World::~World() = default;

bool World::all_fail(std::chrono::seconds patience) const {
  if (team_.size() == 1) return true;
  MPI_Request request{};
  MPI_Ibarrier(mpi_->failures, &request);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  int done = 0;
  while (done == 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  return done != 0;
}

void World::abort(int exit_code) const {
  if (mpi_) mpi::environment::abort(exit_code);
  std::_Exit(exit_code);
}

}  // namespace lightcone
