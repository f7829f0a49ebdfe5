#include "study/study.hpp"

#include <fmt/core.h>

#include <mutex>

#include "lightcone/error.hpp"
#include "study/baseline.hpp"
#include "study/progress.hpp"
#include "study/recording.hpp"
#include "study/study_spec.hpp"

namespace lightcone {
namespace {

using Clock = std::chrono::steady_clock;

/// Collects one rank's finished replicas from its threads, and publishes them in parts of at most a minute's work
/// and a twentieth of the study. A kill then costs little.
class Publisher {
 public:
  Publisher(const StudyFolder& folder, const PointHeader& header, const std::function<Provenance()>& provenance,
            std::uint32_t replicas, Progress* progress)
      : folder_(folder),
        header_(header),
        provenance_(provenance),
        part_size_(std::clamp(replicas / 20, 1U, 1000U)),
        progress_(progress) {}

  void add(ReplicaRecord record) {
    const std::scoped_lock lock(mutex_);
    in_hand_.push_back(std::move(record));
    if (in_hand_.size() >= part_size_ || Clock::now() - published_ >= std::chrono::minutes(1)) flush();
    if (progress_ != nullptr && progress_->is_due()) progress_->show(folder_.count_published() + in_hand_.size());
  }

  void flush() {
    if (!in_hand_.empty()) folder_.publish_part(header_, std::exchange(in_hand_, {}), provenance_());
    published_ = Clock::now();
  }

 private:
  const StudyFolder& folder_;
  const PointHeader& header_;
  const std::function<Provenance()>& provenance_;
  std::size_t part_size_;
  Progress* progress_;
  std::mutex mutex_;
  std::vector<ReplicaRecord> in_hand_;
  Clock::time_point published_ = Clock::now();
};

struct Backlog {
  std::vector<std::uint32_t> missing;
  std::optional<Seconds> healthy_step;
};

/// The root looks at the folder. If it refuses it, all ranks do.
Backlog find_work(const Team& world, const Design& design, const StudyFolder& folder) {
  std::vector<std::uint32_t> missing;
  std::vector<std::optional<Seconds>> healthy_step(1);
  std::vector<char> refusal;
  if (world.is_root()) {
    try {
      folder.claim(design);
      missing = folder.missing(read_study(design.settings).replicas);
      healthy_step = {folder.healthy_step()};
    } catch (const InputError& error) {
      const std::string_view message = error.what();
      refusal.assign(message.begin(), message.end());
    }
  }
  world.broadcast(refusal);
  if (!refusal.empty()) throw InputError(std::string(refusal.begin(), refusal.end()));
  world.broadcast(missing);
  world.broadcast(healthy_step);
  return {missing, healthy_step.front()};
}

}  // namespace

std::optional<StudyResult> run_study(const Team& world, const Design& design, const StudyFolder& folder,
                                     int ranks_per_replica, const std::function<Provenance()>& provenance) {
  check_campaign(design);
  const auto [missing, stored_step] = find_work(world, design, folder);
  const Baseline baseline(world, {std::shared_ptr<const Design>(), &design});
  const Campaign campaign = baseline.campaign(design, stored_step);
  if (world.is_root() && stored_step.value_or(campaign.own_step()) != campaign.own_step()) {
    fmt::print(
        stderr,
        "lightcone: warning: another version began this study, with a healthy step of {} where this one gives {}. The "
        "study keeps that step, but faults may slow new replicas differently; a new folder would not mix the two\n",
        to_text(*stored_step), to_text(campaign.own_step()));
  }
  const Recording recording(design, campaign);
  const std::size_t groups = world.size() / ranks_per_replica;
  const int group = world.rank() / ranks_per_replica;
  const Team team = world.split(group);
  std::vector<std::uint32_t> mine;
  for (std::size_t index = group; index < missing.size(); index += groups) mine.push_back(missing[index]);

  std::optional<Progress> progress;
  if (world.is_root())
    progress.emplace(read_study(design.settings).replicas - missing.size(), read_study(design.settings).replicas);
  Publisher publisher(folder, recording.header(), provenance, read_study(design.settings).replicas,
                      progress ? &*progress : nullptr);
  const auto run = [&](const Team& ranks, std::uint32_t replica) {
    if (auto result = campaign.run_replica(ranks, replica))
      publisher.add(recording.record(replica, std::move(*result)));
  };
  if (team.size() > 1 || mine.size() == 1) {
    for (const std::uint32_t replica : mine) run(team, replica);
  } else {
    team.parallel(mine.size(), [&](std::size_t index) { run(Team(), mine[index]); });
  }
  publisher.flush();
  world.barrier();
  if (!world.is_root()) return std::nullopt;

  if (!missing.empty()) progress->show(read_study(design.settings).replicas);
  progress.reset();
  return StudyResult{folder.merge(recording.header(), read_study(design.settings).replicas, provenance()),
                     campaign.healthy_counts()};
}

}  // namespace lightcone
