#include "engine/crews.hpp"

#include <algorithm>
#include <array>
#include <boost/mpi/status.hpp>
#include <chrono>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "engine/communicator.hpp"

namespace lightcone {
namespace {

namespace mpi = boost::mpi;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// The first task, and the one after the last. An empty batch says that no more will come.
using Batch = std::array<std::size_t, 2>;

bool is_empty(const Batch& batch) { return batch[0] == batch[1]; }

/// Short tasks are taken in batches of about this much work, so that the wait for an answer counts for little.
constexpr auto batch_time = 100ms;
constexpr auto poll_gap = 2ms;

}  // namespace

/// The root counts the tasks off, and the first rank of each other crew asks it for some. These are plain messages,
/// since one-sided MPI is missing on some networks, and on others moves only while its target is inside MPI.
class Crews::Dispenser {
 public:
  Dispenser(const Team& world, int ranks_each) : crew_(world.rank() / ranks_each), is_root_(world.is_root()) {
    if (world.size() > 1) mpi_.emplace(mpi::communicator(), mpi::comm_duplicate);
  }

  /// While the root's crew simulates, the root answers between the engine's windows.
  Team make_crew(const Team& world) {
    if (!mpi_) return world;
    const auto crew = std::make_shared<Team::Communicator>(mpi_->split(static_cast<int>(crew_)));
    if (is_root_) crew->meanwhile = [this] { answer(); };
    return {crew, world.threads()};
  }

  /// Each crew begins with the task of its own number.
  void open(std::size_t count, std::size_t crews) {
    count_ = count;
    next_ = std::min(crews, count);
    first_ = crew_ < count ? std::optional(crew_) : std::nullopt;
    asking_ = is_root_ ? crews - 1 : 0;
    closed_ = false;
  }

  /// Wanting none stops all crews. Any thread may call it.
  Batch take(std::size_t wanted) {
    const std::scoped_lock lock(mutex_);
    if (const auto first = std::exchange(first_, std::nullopt); first && wanted > 0) return {*first, *first + 1};
    if (closed_) return {};
    const Batch batch = is_root_ ? count_off(wanted) : ask(wanted);
    closed_ = is_empty(batch);
    return batch;
  }

  /// After a failure: this rank's other threads get nothing more.
  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }

  /// Answers those who ask now. False once every crew has heard that no more will come.
  bool answer() {
    const std::scoped_lock lock(mutex_);
    while (asking_ > 0) {
      const auto question = mpi_->iprobe();
      if (!question) break;
      std::size_t wanted = 0;
      mpi_->recv(question->source(), 0, wanted);
      const Batch batch = count_off(wanted);
      mpi_->send(question->source(), 0, batch.data(), 2);
      if (is_empty(batch)) --asking_;
    }
    return asking_ > 0;
  }

  bool has_questions_to_come() const { return asking_ > 0; }

 private:
  Batch count_off(std::size_t wanted) {
    if (wanted == 0) next_ = count_;
    const std::size_t first = std::exchange(next_, std::min(count_, next_ + wanted));
    return {first, next_};
  }

  Batch ask(std::size_t wanted) const {
    Batch batch{};
    mpi_->send(0, 0, wanted);
    mpi_->recv(0, 0, batch.data(), 2);
    return batch;
  }

  std::size_t crew_;
  bool is_root_;
  std::optional<mpi::communicator> mpi_;
  std::mutex mutex_;  // also lets one thread at a time into MPI
  std::size_t count_ = 0;
  std::size_t next_ = 0;
  std::optional<std::size_t> first_;
  std::size_t asking_ = 0;  // crews that will ask again
  bool closed_ = true;
};

Crews::Crews(const Team& world, int ranks_each)
    : crews_(world.size() / ranks_each),
      dispenser_(std::make_unique<Dispenser>(world, ranks_each)),
      crew_(dispenser_->make_crew(world)) {
  for (const int threads : world.gather(std::vector{world.threads()})) hands_ += threads;
  if (ranks_each > 1) hands_ = crews_;
}

Crews::~Crews() = default;

void Crews::share_out(std::size_t count, const Task& task, const std::function<bool()>& wants_stop) {
  dispenser_->open(count, crews_);
  std::jthread receptionist;
  if (crew_.size() == 1 && dispenser_->has_questions_to_come()) {
    receptionist = std::jthread([this](const std::stop_token& token) {
      while (!token.stop_requested() && dispenser_->answer()) std::this_thread::sleep_for(poll_gap);
    });
  }
  if (crew_.size() > 1 || count <= crews_) {
    work(crew_, task, wants_stop);
  } else {
    crew_.parallel(crew_.threads(), [&](std::size_t) { work(Team(), task, wants_stop); });
  }
  while (dispenser_->answer()) std::this_thread::sleep_for(poll_gap);
}

void Crews::work(const Team& team, const Task& task, const std::function<bool()>& wants_stop) try {
  for (std::size_t wanted = 1;;) {
    const bool stops = std::ranges::max(team.gather(std::vector<int>{wants_stop() ? 1 : 0})) == 1;
    std::vector<Batch> given(1);
    if (team.is_root()) given.front() = dispenser_->take(stops ? 0 : wanted);
    team.broadcast(given);
    const auto [first, end] = given.front();
    if (first == end) return;
    const Clock::time_point start = Clock::now();
    for (std::size_t number = first; number < end; ++number) task(team, number);
    const std::size_t affordable = batch_time * (end - first) / std::max(Clock::now() - start, Clock::duration(1));
    wanted = std::clamp<std::size_t>(affordable, 1, 2 * wanted);
  }
} catch (...) {
  dispenser_->close();
  throw;
}

}  // namespace lightcone
