#include "collectives/communicator.hpp"

#include "collectives/ring.hpp"

namespace lightcone {

Communicator::Communicator(const Fabric& fabric, std::vector<Group> groups, Algorithm /*algorithm*/,
                           std::vector<Pattern>& patterns)
    : fabric_(fabric), groups_(std::move(groups)), patterns_(patterns) {}

Schedule Communicator::schedule(Collective collective, Bytes size, double times) {
  if (collective == Collective::all_to_all) return all_to_all(size, {}, times);
  const Ring ring(fabric_, groups_);
  Schedule schedule = ring.schedule(collective, size, times);
  if (!ring_ && !schedule.empty()) {
    ring_ = {size32(patterns_)};
    patterns_.push_back(ring.pattern());
  }
  for (Phase& phase : schedule) phase.pattern = *ring_;
  return schedule;
}

Schedule Communicator::all_to_all(Bytes size, const Skew& skew, double times) {
  if (!skew.loads.empty()) throw std::logic_error("uneven sizes are not built yet");
  if (groups_.front().size() == 1 || times == 0) return {};
  if (!pairs_) {
    pairs_ = {size32(patterns_)};
    Pattern& pattern = patterns_.emplace_back();
    for (const Group& group : groups_) {
      for (const GpuId from : group) {
        for (const GpuId to : group) {
          if (from != to) pattern.transfers.push_back(direct_transfer(fabric_, from, to));
        }
      }
    }
  }
  return {{*pairs_, size / size32(groups_.front()), times, fabric_.spec().transport.launch * times}};
}

}  // namespace lightcone
