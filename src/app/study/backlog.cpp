// Works out which replicas a study still needs, and which of them to run next.

#include "study/backlog.hpp"

#include <algorithm>

#include "lightcone/id.hpp"
#include "study/decision/decision.hpp"
#include "study/rare_changes.hpp"

namespace lightcone {
namespace {

constexpr std::uint32_t first_test = 20;  // the fewest replicas on which a precision is judged

/// Among so few designs, it costs less to give all their details than to run those that the answer names again.
constexpr std::size_t few_designs = 4;

/// Returns a shard's slice of the tasks. It has enough for the shard's threads, and so may overlap the next slice.
std::vector<Task> slice_of(std::vector<Task> tasks, Shard shard, std::size_t concurrency) {
  const std::size_t size = std::max<std::size_t>(ceil_div(size32(tasks), shard.count), 2 * concurrency);
  std::ranges::rotate(tasks, tasks.begin() + (std::ssize(tasks) * shard.index / shard.count));
  tasks.resize(std::min(size, tasks.size()));
  return tasks;
}

/// Until some replicas differ from the usual one, their spread says nothing of rare faults.
bool shows_chance(std::vector<double> values) {
  constexpr std::ptrdiff_t enough = 10;
  const auto median = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, median);
  return std::ssize(values) - std::ranges::count(values, *median) >= enough;
}

}  // namespace

Backlog::Backlog(const Plan& plan, const StudyFolder& folder, Shard shard)
    : plan_(plan), folder_(folder), shard_(shard) {
  const Goal first = plan.spec().precision ? Goal{0, next_test(0), false} : Goal{0, plan.spec().replicas, true};
  goals_.assign(plan.points().size(), first);
  for (std::uint32_t point = 0; point < goals_.size(); ++point) update(point);
  if (!plan.spec().decision) return;
  entrants_.emplace(plan, folder);
  next_round();
}

void Backlog::next_round() {
  const Race race(plan_.spec(), plan_.has_uncertain_inputs(), entrants_->all());
  const std::uint32_t most = shard_.only_first_round ? race.first_round() : plan_.spec().replicas;
  for (std::uint32_t point = 0; point < goals_.size(); ++point)
    goals_[point] = {0, std::min(race.wanted()[point], most), true, goals_.size() <= few_designs};
  is_past_first_round_ = !race.is_in_first_round() && !shard_.only_first_round;
  if (!is_past_first_round_ || !race.is_over()) return;
  for (const std::uint32_t point : decide(race, plan_.spec(), plan_.header().inputs).named)
    goals_[point].details = true;
}

void Backlog::update(std::uint32_t point) {
  Goal& goal = goals_[point];
  if (!folder_.holding(point).reason.empty()) goal = {0, 0, true};
  if (entrants_) {
    entrants_->update(point);
    if (broken_limit(entrant(point), *plan_.spec().decision) != BrokenLimit::none) goal = {0, 0, true};
  }
  while (!goal.is_final && !lacks_any(point)) {
    goal.is_final = goal.wanted == plan_.spec().replicas || is_precise(point, goal.wanted);
    if (!goal.is_final) goal = {goal.wanted, next_test(goal.wanted), false};
  }
}

bool Backlog::lacks_any(std::uint32_t point) const {
  const Tally count = tally(point);
  return count.done < count.wanted;
}

std::vector<Task> Backlog::next_wave(const std::vector<std::uint32_t>& family, std::size_t concurrency) const {
  // Ranks and threads idle at the end of a wave, so a wave should be long. But every rank holds its list, so it has a
  // limit.
  const std::size_t most = std::max<std::size_t>(50'000, 200 * concurrency);
  const StudySpec& spec = plan_.spec();
  const std::size_t open = std::ranges::count_if(family, [&](std::uint32_t point) { return !goals_[point].is_final; });
  std::vector<Task> wave;
  for (std::uint32_t routing = 0; routing < spec.routings && wave.empty(); ++routing) {
    for (const std::uint32_t point : family) {
      const Goal& goal = goals_[point];
      const std::size_t busy = goal.is_final ? 0 : goal.tested + (concurrency * spec.routings / open);
      const std::size_t end = std::clamp<std::size_t>(busy, goal.wanted, spec.replicas);
      for (std::uint32_t replica = routing; replica < end && wave.size() < most; replica += spec.routings) {
        if (lacks(point, replica)) wave.push_back({point, replica, goal.details});
      }
    }
  }
  return is_past_first_round_ ? slice_of(std::move(wave), shard_, concurrency) : wave;
}

Backlog::Tally Backlog::tally(std::uint32_t point) const {
  Tally count;
  for (std::uint32_t replica = 0; replica < wanted(point); ++replica) {
    if (!owns(point, replica)) continue;
    ++count.wanted;
    if (!lacks(point, replica)) ++count.done;
  }
  return count;
}

/// Returns the count of replicas at which the precision is next tested. That is a quarter more each time, in whole
/// rounds of the routings.
std::uint32_t Backlog::next_test(std::uint32_t count) const {
  const std::uint32_t routings = plan_.spec().routings;
  const std::uint32_t next = std::max(first_test, count + (count / 4));
  return std::min(plan_.spec().replicas, ceil_div(next, routings) * routings);
}

bool Backlog::is_precise(std::uint32_t point, std::uint32_t count) const {
  std::vector<double> goodput(count);
  std::vector<RareEvent> rare_events;
  for (const std::filesystem::path& file : folder_.holding(point).parts) {
    const PartReader part(file);
    if (rare_events.empty()) rare_events = part.header().rare_events;
    const std::vector<double> values = part.metric("goodput");
    for (std::size_t row = 0; const std::int64_t replica : part.replicas()) {
      if (replica < count) goodput[replica] = values.at(row);
      ++row;
    }
  }
  const double precision = *plan_.spec().precision;
  // By the rule of three, what no replica has met may still happen to 3 / count of them, and cost all their goodput.
  if (plan_.points()[point].is_random && !shows_chance(goodput) && 3 > count * precision) return false;
  return is_within(mean_of(goodput, background_of(rare_events, "goodput", goodput, plan_.spec().routings)), precision);
}

bool Backlog::owns(std::uint32_t point, std::uint32_t replica) const {
  return is_past_first_round_ || shard_.owner_of(point, replica) == shard_.index;
}

bool Backlog::lacks(std::uint32_t point, std::uint32_t replica) const {
  return owns(point, replica) && !folder_.holding(point).has(replica, goals_[point].details);
}

}  // namespace lightcone
