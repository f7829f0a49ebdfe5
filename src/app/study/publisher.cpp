// Batches finished replicas, and writes them to the study's folder as parts.

#include "study/publisher.hpp"

#include <algorithm>
#include <utility>

#include "engine/stop_signal.hpp"

namespace lightcone {
namespace {

constexpr std::size_t most_bytes = 2'000'000;

}  // namespace

Publisher::Publisher(const Plan& plan, StudyFolder& folder, std::function<Provenance()> provenance,
                     std::size_t job_replicas)
    : plan_(plan),
      folder_(folder),
      provenance_(std::move(provenance)),
      most_records_(std::clamp<std::size_t>(job_replicas / 20, 1, 1000)) {}

void Publisher::add(std::uint32_t point, const PointHeader& header, ReplicaRecord record) {
  for (const std::vector<double>& series : record.series) bytes_ += series.size() * sizeof(double);
  bytes_ += record.events.size() * sizeof(EventRecord);
  Batch& batch = in_hand_[{point, record.is_brief}];
  batch.header = &header;
  batch.records.push_back(std::move(record));
  // After the stop signal, parts are written often, since a kill may come before this rank's other threads finish.
  const bool is_due = Clock::now() - flushed_ >= std::chrono::seconds(stop_is_signalled() ? 1 : 60);
  if (++records_ >= most_records_ || bytes_ >= most_bytes || is_due) flush();
}

void Publisher::flush() {
  for (auto& [key, batch] : std::exchange(in_hand_, {})) {
    folder_.publish({plan_.points()[key.first].name, *batch.header}, std::move(batch.records), provenance_());
  }
  records_ = bytes_ = 0;
  flushed_ = Clock::now();
}

void Publisher::add_facts(std::uint32_t point, const PointHeader& header) {
  const Plan::Point& planned = plan_.points()[point];
  folder_.publish_facts(
      {planned.name, {.scenario = planned.scenario, .facts = header.facts, .bill = header.bill, .step = header.step}},
      provenance_());
}

void Publisher::mark_infeasible(std::uint32_t point, const std::string& reason, std::uint32_t replica) {
  if (marked_.contains(point) && marked_[point] < replica) return;
  marked_[point] = replica;
  const Plan::Point& planned = plan_.points()[point];
  folder_.publish_reason({planned.name, {.scenario = planned.scenario}, reason}, replica, provenance_());
}

}  // namespace lightcone
