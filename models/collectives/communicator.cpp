#include "collectives/communicator.hpp"

#include <algorithm>

#include "collectives/choice.hpp"
#include "collectives/cost.hpp"

namespace lightcone {
namespace {

double peak_of(const Skew& skew) { return skew.loads.empty() ? 1 : std::ranges::max(skew.loads); }

void reverse(Pattern& pattern) {
  for (Transfer& transfer : pattern.transfers) {
    std::swap(transfer.from, transfer.to);
    std::swap(transfer.from_nic, transfer.to_nic);
  }
}

}  // namespace

Communicator::Communicator(const Fabric& fabric, std::vector<Group> groups, Algorithm algorithm,
                           std::vector<Pattern>& patterns)
    : groups_(std::move(groups)), shape_(fabric, groups_), algorithm_(algorithm), patterns_(patterns) {}

Schedule Communicator::schedule(Collective collective, Bytes size, double times) {
  return compile(collective, size, {}, times);
}

Schedule Communicator::all_to_all(Bytes size, const Skew& skew, double times) {
  return skew.loads.empty() ? compile(Collective::all_to_all, size, {}, times)
                            : compile(Collective::all_to_all, size, skew, times);
}

Choice Communicator::choice(Collective collective, Bytes size, const Skew& skew) const {
  if (shape_.ranks > 1) return chosen_plan({shape_, collective, peak_of(skew)}, algorithm_, size).choice;
  const Algorithm plainest = collective == Collective::all_to_all ? Algorithm::direct : Algorithm::ring;
  return {algorithm_ == Algorithm::automatic ? plainest : algorithm_, Protocol::simple};
}

Seconds Communicator::time(Collective collective, Bytes size, const Skew& skew) const {
  return shape_.ranks > 1 ? chosen_plan({shape_, collective, peak_of(skew)}, algorithm_, size).cost : Seconds{};
}

Schedule Communicator::compile(Collective collective, Bytes size, const Skew& skew, double times) {
  if (shape_.ranks == 1 || times == 0) return {};
  const Call call{shape_, collective, peak_of(skew)};
  const auto [choice, plan, cost] = chosen_plan(call, algorithm_, size);
  Schedule schedule;
  for (std::size_t index = 0; index < plan.stages.size(); ++index) {
    const Stage& stage = plan.stages[index];
    const Built& built =
        build({choice.algorithm, stage.number, stage.reversed, skew}, stage, is_pipelined(call, stage));
    const Phase once = phase_of(call, plan, index, choice.protocol, size);
    schedule.push_back(
        {built.pattern, once.bytes * built.unit, once.steps * times, once.overhead * times, once.payload_share});
  }
  return schedule;
}

const Communicator::Built& Communicator::build(Key key, const Stage& stage, bool pipelined) {
  if (const auto found = std::ranges::find(built_, key, &Built::key); found != built_.end()) return *found;
  Pattern pattern{.pipelined = pipelined, .omits_software_latency = true};
  for (const Group& group : groups_) {
    Wiring wiring(*shape_.fabric, group, key.skew, pattern);
    stage.wire(wiring);
  }
  if (stage.reversed) reverse(pattern);
  built_.push_back({std::move(key), {size32(patterns_)}, normalise(pattern, shape_.fabric->cluster())});
  patterns_.push_back(std::move(pattern));
  return built_.back();
}

}  // namespace lightcone
