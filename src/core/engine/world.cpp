#include "lightcone/world.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/mpi/environment.hpp>
#include <cstdlib>
#include <thread>

#include "engine/communicator.hpp"
#include "lightcone/error.hpp"
#include "lightcone/host_memory.hpp"

namespace lightcone {
namespace {

namespace mpi = boost::mpi;

/// Returns true if an MPI launcher started this process.
bool launched() {
  constexpr std::array marks{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"};
  return std::ranges::any_of(marks, [](const char* name) { return std::getenv(name) != nullptr; });
}

/// Returns the ranks that run on this rank's host.
Team host_of(const mpi::communicator& world) {
  MPI_Comm shared{};
  MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared);
  return {std::make_shared<Team::Communicator>(mpi::communicator(shared, mpi::comm_take_ownership)), 1};
}

/// Gives a host's ranks one file in memory. It has a name only until all have opened it, so it goes when they end,
/// however they do. A rank that cannot open it shares nothing.
void open_host_memory(const Team& host) {
  if (host.size() == 1) return;
  std::vector<std::int64_t> marks{getpid(), std::chrono::system_clock::now().time_since_epoch().count()};
  const auto name = [&] { return fmt::format("/lightcone-{}-{}", marks[0], marks[1]); };
  int file = host.is_root() ? shm_open(name().c_str(), O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR) : -1;
  if (file < 0) marks.clear();
  host.broadcast(marks);
  if (marks.empty()) return;
  if (!host.is_root()) file = shm_open(name().c_str(), O_RDWR, 0);
  host.barrier();
  if (host.is_root()) shm_unlink(name().c_str());
  if (file >= 0) keep_host_blocks_in(file, host.size());
}

/// Returns the number of threads that OMP_NUM_THREADS asks for, or else this rank's share of its host's cores.
int default_threads(int neighbours) {
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return omp_get_max_threads();
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / neighbours, 1, omp_get_max_threads());
}

}  // namespace

struct World::Mpi {
  mpi::environment environment{mpi::threading::serialized};
  mpi::communicator world;
  /// Failures have a communicator of their own, since other ranks may be in the middle of a collective on `world`.
  mpi::communicator failures{world, mpi::comm_duplicate};
};

World::World() : team_(omp_get_max_threads()) {
  if (!launched()) return;
  mpi_ = std::make_unique<Mpi>();
  const Team host = host_of(mpi_->world);
  open_host_memory(host);
  team_ = Team(std::make_shared<Team::Communicator>(mpi_->world), default_threads(host.size()));
}

World::~World() = default;

void World::check_launcher() const {
  if (team_.size() > 1) return;
  // The innermost launcher comes first, since mpirun may itself run inside a Slurm step. A user's interactive shell may
  // be a Slurm step too, and is then no launcher.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* const count = std::getenv(name);
    if (count == nullptr) continue;
    const bool in_shell = std::string_view(name).starts_with("SLURM") && std::getenv("SLURM_PTY_PORT") != nullptr;
    if (in_shell || std::strtol(count, nullptr, 10) <= 1) return;
    throw InputError(fmt::format(
        "the launcher started {0} separate copies of rank 0 ({1}={0}, but MPI sees one rank); use srun --mpi=pmix, or "
        "the mpirun of the MPI that lightcone was built with. If separate copies are meant, start each with env -u {1}",
        count, name));
  }
}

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
