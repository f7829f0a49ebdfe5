#include "collectives/choice.hpp"

#include <algorithm>
#include <limits>

#include "collectives/algorithms.hpp"
#include "collectives/cost.hpp"
#include "collectives/nccl_estimate.hpp"

namespace lightcone {
namespace {

/// An algorithm that is registered later is cheaper only if it costs less than this share of the best so far, since the
/// earlier algorithms have smaller patterns.
constexpr double clear_gain = 0.98;

/// Chooses for one call and any size. It plans each algorithm at most once.
class Planner {
 public:
  struct Pick {
    Choice choice{};
    Seconds cost{std::numeric_limits<double>::infinity()};
  };

  Planner(const Call& call, Algorithm wanted)
      : call_(call),
        wanted_(wanted != Algorithm::automatic && method_of(wanted).has_form(call.collective) ? wanted
                                                                                              : Algorithm::automatic),
        estimate_(call) {}

  Pick pick(Bytes size) {
    if (const std::optional<Choice> choice = estimate_.choose(wanted_, size))
      return {*choice, cost_of(call_, plan_of(choice->algorithm), choice->protocol, size)};
    if (wanted_ != Algorithm::automatic) return cheapest_protocol(wanted_, size);
    Pick best;
    for (const Method* method : methods) {
      if (!method->has_form(call_.collective) || !plan_of(method->algorithm).automatic) continue;
      if (const Pick own = cheapest_protocol(method->algorithm, size); own.cost < clear_gain * best.cost) best = own;
      // NCCL has no estimate for an all-to-all. It goes by rail if it can, and that plan comes first.
      if (follows_nccl(call_)) break;
    }
    return best;
  }

  CollectivePlan& plan_of(Algorithm algorithm) {
    const auto found = std::ranges::find(plans_, algorithm, &Planned::algorithm);
    if (found != plans_.end()) return found->plan;
    plans_.push_back({algorithm, method_of(algorithm).plan(call_)});
    return plans_.back().plan;
  }

 private:
  struct Planned {
    Algorithm algorithm;
    CollectivePlan plan;
  };

  Pick cheapest_protocol(Algorithm algorithm, Bytes size) {
    const CollectivePlan& plan = plan_of(algorithm);
    Pick best;
    for (const Protocol protocol : {Protocol::simple, Protocol::ll128, Protocol::ll}) {
      const bool has_it = protocol == Protocol::simple || (protocol == Protocol::ll ? plan.has_ll : plan.has_ll128);
      if (!has_it || !allows(call_, protocol)) continue;
      if (const Seconds cost = cost_of(call_, plan, protocol, size); cost < best.cost)
        best = {{algorithm, protocol}, cost};
    }
    return best;
  }

  const Call& call_;
  Algorithm wanted_;
  NcclEstimate estimate_;
  std::vector<Planned> plans_;
};

}  // namespace

CostedPlan chosen_plan(const Call& call, Algorithm wanted, Bytes size) {
  Planner planner(call, wanted);
  const auto [choice, cost] = planner.pick(size);
  return {choice, std::move(planner.plan_of(choice.algorithm)), cost};
}

std::vector<Seconds> chosen_costs(const Call& call, Algorithm wanted, std::span<const Bytes> sizes) {
  Planner planner(call, wanted);
  std::vector<Seconds> costs;
  costs.reserve(sizes.size());
  for (const Bytes size : sizes) costs.push_back(planner.pick(size).cost);
  return costs;
}

}  // namespace lightcone
