#include "calibration/network_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "calibration/least_squares.hpp"
#include "calibration/transport_parameters.hpp"
#include "collectives/choice.hpp"
#include "collectives/lone_collective.hpp"
#include "flow/flow_model.hpp"

namespace lightcone {
namespace {

using Vector = LeastSquares::Vector;

/// This is the assumed standard deviation of the logarithm of a measured time.
constexpr double noise = 0.05;

/// However well a fit agrees with the measurements, its intervals allow for this share of the assumed noise.
constexpr double least_scatter = 0.2;
/// A constant that the fit moves by less than this share is left as it was.
constexpr double least_move = 0.002;

/// Simulating at every trial point would be slow, so the search uses the collectives' closed forms. Between
/// searches, each closed-form time is scaled to agree with the simulation.
class Fitter {
 public:
  Fitter(const Team& team, Fabric fabric, Transport start, const std::vector<Measurements>& all)
      : team_(team),
        fabric_(std::move(fabric)),
        start_(std::move(start)),
        all_(all),
        parameters_(parameters_of(start_)) {
    for (const Measurements& one : all) {
      shapes_.emplace_back(fabric_, std::span(&one.group, 1));
      measured_.insert(measured_.end(), one.times.begin(), one.times.end());
    }
    problem_.errors = [this](const Vector& point) {
      Vector errors = closed_errors(point);
      for (std::size_t row = 0; row < errors.size(); ++row) errors[row] += corrections_[row];
      return errors;
    };
    for (const TransportParameter& parameter : parameters_)
      problem_.most.push_back(std::log(parameter.most / parameter.get()) / parameter.deviation);
  }

  std::vector<FittedConstant> fit() {
    constexpr int rounds = 3;
    Vector point(parameters_.size());
    Vector best = point;
    double least = correct_at(point);
    for (int round = 0; round < rounds; ++round) {
      point = round == 0 ? from_several_starts() : problem_.descend(point);
      if (const double cost = correct_at(point); cost < least) std::tie(best, least) = std::pair(point, cost);
    }
    return describe(best);
  }

 private:
  Transport transport_at(const Vector& point) const {
    Transport transport = start_;
    for (std::size_t axis = 0; const TransportParameter& parameter : parameters_of(transport))
      parameter.set(parameter.get() * std::exp(point[axis++] * parameter.deviation));
    return transport;
  }

  double error_of(std::size_t row, Seconds time) const { return std::log(time / measured_[row]) / noise; }

  Vector closed_errors(const Vector& point) {
    fabric_.use(transport_at(point));
    Vector errors;
    for (std::size_t index = 0; index < all_.size(); ++index) {
      const Call call{shapes_[index], all_[index].collective};
      for (const Seconds time : chosen_costs(call, all_[index].algorithm, all_[index].sizes))
        errors.push_back(error_of(errors.size(), time));
    }
    return errors;
  }

  /// Makes the closed forms agree with the simulation at a point, and returns the cost of that point.
  double correct_at(const Vector& point) {
    corrections_ = closed_errors(point);
    for (std::size_t row = 0; const Seconds time : simulate_all(team_, fabric_, all_)) {
      corrections_[row] = error_of(row, time) - corrections_[row];
      ++row;
    }
    return problem_.cost_at(point);
  }

  /// Searches from several starting points. A time is often the larger of two terms, so the cost has several minima.
  Vector from_several_starts() const {
    std::vector<std::pair<double, Vector>> ends;
    for (const double times : {0.0, -1.0, 1.0, 2.0}) {
      Vector point;
      for (const TransportParameter& parameter : parameters_) point.push_back(parameter.unit() == "us" ? times : 0);
      point = problem_.descend(point);
      ends.emplace_back(problem_.cost_at(point), point);
    }
    return std::ranges::min(ends).second;
  }

  std::vector<FittedConstant> describe(const Vector& point) {
    correct_at(point);
    const Vector errors = problem_.errors(point);
    const double scatter =
        std::sqrt(std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0) / size32(errors));
    const Vector deviations = problem_.deviations_at(point, std::max(scatter, least_scatter));
    Transport fitted = transport_at(point);
    std::vector<FittedConstant> moved;
    for (std::size_t axis = 0; const TransportParameter& parameter : parameters_of(fitted)) {
      FittedConstant constant{parameter.key, parameter.unit(), parameters_[axis].get(),
                              Fitted::around(parameter.get(), deviations[axis] * parameter.deviation)};
      constant.after.high = std::min(constant.after.high, parameter.most);
      if (std::abs(parameter.get() - constant.before) > least_move * constant.before) moved.push_back(constant);
      ++axis;
    }
    return moved;
  }

  const Team& team_;
  Fabric fabric_;
  Transport start_;
  const std::vector<Measurements>& all_;
  std::vector<TransportParameter> parameters_;  // point into `start_`
  std::vector<GroupShape> shapes_;
  std::vector<Seconds> measured_;
  Vector corrections_;
  LeastSquares problem_;
};

}  // namespace

std::vector<Seconds> simulate_all(const Team& team, const Fabric& fabric, const std::vector<Measurements>& all) {
  const Placement placement(fabric);
  std::vector<Seconds> times;
  for (const Measurements& one : all) {
    for (const Bytes size : one.sizes) {
      const Program program = lone_program(fabric, one.group, {one.collective, size, one.algorithm}).program;
      times.push_back(simulate_flows(team, program, fabric, placement, {}).duration);
    }
  }
  return times;
}

std::vector<FittedConstant> fit_transport(const Team& team, const Fabric& fabric, const Transport& start,
                                          const std::vector<Measurements>& all) {
  return Fitter(team, fabric, start, all).fit();
}

}  // namespace lightcone
