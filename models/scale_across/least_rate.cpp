#include "scale_across/least_rate.hpp"

#include <algorithm>
#include <boost/math/tools/roots.hpp>
#include <cmath>

namespace lightcone {
namespace {

/// The search goes from 1 kb/s to 1 Eb/s, by doubling.
constexpr Rate lowest{125};
constexpr int doublings = 50;

/// The lowest rate at which a condition holds, to a millionth.
template <class Holds>
std::optional<Rate> first_rate(Holds holds) {
  const auto sign = [&](double power) { return holds(lowest * std::exp2(power)) ? 1.0 : -1.0; };
  const auto close = [](double low, double high) { return high - low < 1e-6; };
  for (int power = 0; power <= doublings; ++power) {
    if (sign(power) < 0) continue;
    return lowest *
           std::exp2(power == 0 ? 0 : boost::math::tools::bisect(sign, power - 1.0, 1.0 * power, close).second);
  }
  return std::nullopt;
}

}  // namespace

RateFinder::RateFinder(const SyncPlan& plan, std::vector<Worker> workers) : plan_(plan) {
  std::ranges::sort(workers, {}, &Worker::step);
  step_ = workers.back().step;
  if (const SyncMethod& method = plan.method(); method.quorum) {
    const double stride = 1.0 * method.inner_steps.value_or(1) / method.fragments;
    step_ = std::min(step_, workers[*method.quorum - 1].step + (method.grace / stride));
  }
  for (const Worker& worker : workers) tokens_ += worker.tokens * std::min(1.0, step_ / worker.step);
}

Rate RateFinder::rate() const {
  const RouteGraph& graph = plan_.spec().graph;
  Rate least = graph.rate_at(0);
  for (std::uint32_t site = 1; site < graph.sites; ++site) least = std::min(least, graph.rate_at(site));
  return least;
}

double RateFinder::utilisation(double factor) const {
  LongHaulFlows flows = plan_.scaled_flows(factor);
  return step_ / (step_ + plan_.exposed(plan_.round(flows, plan_.worker_sites()).time, step_));
}

std::optional<Rate> RateFinder::least_rate(double target) const {
  return first_rate([&](Rate tried) { return utilisation(tried / rate()) >= target; });
}

RateFinder::BreakEven RateFinder::break_even(const RateFinder& other) const {
  const auto lead = [&](Rate tried) {
    return std::log(progress(tried / rate()) / other.progress(tried / other.rate()));
  };
  const bool leads = lead(lowest) > 0;
  // Methods that only approach each other never break even.
  constexpr double rounding = 1e-9;
  return {leads, first_rate([&](Rate tried) { return (leads ? -lead(tried) : lead(tried)) > rounding; })};
}

}  // namespace lightcone
