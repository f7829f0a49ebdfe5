// Fits the constants of transports and interconnects to the published curves, and tries them on sizes of cluster that
// the fit has not seen. With --gtest_output=xml, the records hold the errors and the best constants for the catalogue.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "calibration/least_squares.hpp"
#include "calibration/transport_parameters.hpp"
#include "collectives/choice.hpp"
#include "collectives/first_gpus.hpp"
#include "collectives/lone_collective.hpp"
#include "flow/flow_model.hpp"
#include "lightcone/table.hpp"
#include "support.hpp"

namespace lightcone {
namespace {

using Vector = LeastSquares::Vector;

/// A constant belongs to the catalogue's `entry`, and to the entries that take it from there.
struct Constant {
  std::string_view entry;
  std::string_view key;
  /// This is NCCL's own figure where it has one that holds, and otherwise a round guess.
  double prior;
  double deviation;
};

const std::vector<Constant> constants{{"nvlink-4", "ll128_launch", 14, 0.3},
                                      {"nvlink-4", "ll_launch", 10, 0.3},
                                      {"nvlink-4", "ll_scale_up_hop", 0.6, 0.3},
                                      {"nvlink-4", "relay_slowdown", 2, 0.05},
                                      {"nvlink-4", "relay_efficiency", 0.92, 0.1},
                                      {"nvlink-4", "ring_ramp", 0.1, 0.7},
                                      {"nvlink-4", "tree_ramp", 1, 0.7},
                                      {"nvlink-4", "reduction_ramp", 1, 0.7},
                                      {"nvlink-4", "exchange_ramp", 0.3, 0.7},
                                      {"nvlink-4", "tree_efficiency", 0.92, 0.05},
                                      {"nvlink-4", "reduction_efficiency", 0.85, 0.1},
                                      {"nvlink-4", "reduction_setup", 5, 0.7},
                                      {"nvlink-4", "reduction_rank_time", 2, 0.5},
                                      {"nvlink-4", "scale_up_exchange_efficiency", 0.95, 0.05},
                                      {"nvlink-4", "exchange_setup", 25, 0.7},
                                      {"nvlink-3", "relay_slowdown", 2, 0.3},
                                      {"nvlink-5", "scale_up_efficiency", 0.8, 0.05},
                                      {"nvlink-5", "scale_up_hop", 3.4, 0.25},
                                      {"nvlink-5", "ll_scale_up_hop", 0.6, 0.25},
                                      {"nvlink-5", "tree_channel_rate", 12, 0.3},
                                      {"nvlink-5", "relay_slowdown", 2, 0.3},
                                      {"nvlink-5", "reduction_efficiency", 0.74, 0.1},
                                      {"infiniband", "ll128_network_hop", 4, 0.3},
                                      {"infiniband", "ll_network_hop", 2, 0.3},
                                      {"infiniband", "ll_host_rate", 20, 0.3},
                                      {"infiniband", "ll_chunk_time", 2, 0.7},
                                      {"infiniband", "flush_slowdown", 1.2, 0.2},
                                      {"infiniband", "exchange_efficiency", 0.95, 0.1},
                                      {"infiniband", "message_time", 2, 0.7},
                                      {"efa", "efficiency", 0.95, 0.02},
                                      {"efa", "network_hop", 40, 0.6},
                                      {"efa", "ll128_network_hop", 30, 0.6},
                                      {"efa", "ll_network_hop", 20, 0.6},
                                      {"efa", "ll_host_rate", 20, 0.7},
                                      {"efa", "ll_chunk_time", 5, 0.7},
                                      {"slingshot", "efficiency", 0.95, 0.02},
                                      {"slingshot", "network_hop", 30, 0.6},
                                      {"slingshot", "ll_network_hop", 5, 0.6},
                                      {"slingshot", "ll_host_rate", 20, 1},
                                      {"slingshot", "ll_chunk_time", 5, 0.7},
                                      {"slingshot", "flush_slowdown", 2, 0.5},
                                      {"slingshot", "channel_window", 512, 0.5},
                                      {"slingshot", "proxy_time", 5, 0.5},
                                      {"slingshot", "exchange_efficiency", 0.6, 0.3},
                                      {"slingshot", "exchange_peer_loss", 0.05, 1},
                                      {"slingshot", "message_time", 10, 0.7},
                                      {"slingshot", "inline_message_time", 10, 0.7}};

constexpr Bytes large{256e6};

/// One run of nccl-tests, on a non-blocking fabric of rails.
struct Curve {
  Curve(const std::string& cluster, const std::string& network, std::uint32_t per_node)
      : fabric(design_of(fmt::format("cluster = {{ {} }}\n"
                                     "fabric = {{ topology = 'rail-optimized', radix = 64, routing = 'adaptive', {} }}",
                                     cluster, network))
                   .fabric),
        group(first_gpus(fabric, fabric.usable_nodes() * per_node, per_node)),
        shape(fabric, {&group, 1}),
        catalogue(fabric.spec().transport) {}

  /// Notes the constants that the curve's GPU and transport have, as its entries inherit them.
  void find_constants(const std::string& gpu, const std::string& transport) {
    const bool is_blackwell = gpu.find("b200") != std::string::npos || gpu.find("b300") != std::string::npos;
    const bool is_ampere = gpu.find("a100") != std::string::npos;
    const std::string_view interconnect = is_blackwell ? "nvlink-5" : is_ampere ? "nvlink-3" : "nvlink-4";
    const std::vector<TransportParameter> parameters = parameters_of(catalogue);
    for (const std::string_view entry :
         std::array<std::string_view, 4>{"nvlink-4", interconnect, "infiniband", transport}) {
      for (std::size_t index = 0; index < constants.size(); ++index) {
        if (constants[index].entry != entry) continue;
        const auto found = std::ranges::find(parameters, constants[index].key, &TransportParameter::key);
        constant_of[static_cast<std::size_t>(found - parameters.begin())] = index;
      }
    }
    // These entries assume figures of their own.
    std::erase_if(constant_of, [&](const auto& pair) {
      const std::string_view key = constants[pair.second].key;
      return ((is_ampere || is_blackwell) && key == "relay_efficiency") ||
             (transport == "efa" && key == "message_time");
    });
  }

  void use(const Vector& point) {
    Transport transport = catalogue;
    const std::vector<TransportParameter> parameters = parameters_of(transport);
    for (const auto& [parameter, index] : constant_of)
      parameters[parameter].set(constants[index].prior * std::exp(point[index] * constants[index].deviation));
    fabric.use(transport);
  }

  Fabric fabric;
  Group group;
  GroupShape shape;
  Transport catalogue;
  /// Maps the index of a transport's parameter to that of the constant that sets it.
  std::map<std::size_t, std::size_t> constant_of;
  Collective collective{};
  Algorithm algorithm;
  /// This is set for the curves of current_collectives.csv.
  bool is_current = false;
  std::vector<Bytes> sizes;
  std::vector<Seconds> times;
};

using Curves = std::map<std::string, Curve>;

/// The first columns of both tables are the same. `add` makes the curve that begins in a row.
template <class Add>
void read_curves(Curves& curves, const std::string& file, std::vector<std::string> columns, Add add) {
  columns.insert(columns.end(), {"curve", "op", "bytes", "time_us"});
  const std::size_t own = columns.size() - 4;
  const Table table(std::filesystem::path(LIGHTCONE_VALIDATION) / file, columns);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto cell = [&](std::size_t column) { return table.text(row, column); };
    Curve& curve = curves.contains(cell(own)) ? curves.at(cell(own)) : add(cell(own), cell);
    curve.collective =
        static_cast<Collective>(std::ranges::find(collective_names, cell(own + 1)) - collective_names.begin());
    curve.sizes.push_back({std::stod(cell(own + 2))});
    curve.times.emplace_back(std::stod(cell(own + 3)) / 1e6);
  }
}

Curves published_curves() {
  Curves curves;
  const auto add_earlier = [&](const std::string& name, const auto& cell) -> Curve& {
    const std::string cluster = fmt::format("gpu = '{}', nodes = {}", cell(0), cell(1));
    const std::string network = fmt::format("link_rate = '{} Gb/s', transport = '{}'", cell(3), cell(4));
    Curve& curve = curves.try_emplace(name, cluster, network, std::stoi(cell(2))).first->second;
    curve.algorithm = cell(5) == "ring" ? Algorithm::ring : Algorithm::automatic;
    curve.find_constants(cell(0), cell(4));
    return curve;
  };
  const auto add_current = [&](const std::string& name, const auto& cell) -> Curve& {
    std::string gpu = cell(0).starts_with('{') ? cell(0) : "'" + cell(0) + "'";
    std::ranges::replace(gpu, ':', '=');
    const std::string cluster =
        fmt::format("gpu = {}, nodes = {}, gpus_per_node = {}, scale_up_gpus = {}", gpu, cell(1), cell(2), cell(3));
    const std::string network =
        fmt::format("nics_per_node = {}, link_rate = '{}', transport = '{}'", cell(4), cell(5), cell(6));
    Curve& curve = curves.try_emplace(name, cluster, network, std::stoi(cell(2))).first->second;
    curve.is_current = true;
    curve.find_constants(gpu, cell(6));
    return curve;
  };
  read_curves(curves, "collective_times.csv",
              {"gpu", "nodes", "gpus_used_per_node", "nic_gbps", "transport", "algorithm"}, add_earlier);
  read_curves(curves, "current_collectives.csv",
              {"cluster.gpu", "cluster.nodes", "cluster.gpus_per_node", "cluster.scale_up_gpus", "fabric.nics_per_node",
               "fabric.link_rate", "fabric.transport"},
              add_current);
  return curves;
}

/// Returns a curve's errors in closed form, in units of their noise. Large errors count by their size and not by its
/// square, since the sources ran other versions and settings of NCCL.
Vector errors_of(Curve& curve, const Vector& point) {
  curve.use(point);
  const std::vector<Seconds> times = chosen_costs({curve.shape, curve.collective}, curve.algorithm, curve.sizes);
  Vector errors;
  for (std::size_t row = 0; row < times.size(); ++row) {
    const double noise = curve.sizes[row] < large ? 0.08 : curve.is_current ? 0.04 : 0.02;
    const double error = std::log(times[row] / curve.times[row]) / noise;
    errors.push_back(std::copysign(std::sqrt(2 * (std::hypot(1, error) - 1)), error));
  }
  return errors;
}

/// Returns the problem of fitting all curves but those of `left_out` GPUs.
LeastSquares problem_without(Curves& curves, std::uint32_t left_out) {
  // A curve depends on few of the constants, so its errors are kept for each choice of those.
  auto errors = [&curves, left_out,
                 known = std::map<std::pair<const Curve*, Vector>, Vector>()](const Vector& point) mutable {
    Vector all;
    for (auto& [name, curve] : curves) {
      if (curve.shape.ranks == left_out) continue;
      Vector own;
      for (const auto& [parameter, index] : curve.constant_of) own.push_back(point[index]);
      const auto [entry, is_new] = known.try_emplace({&curve, own});
      if (is_new) entry->second = errors_of(curve, point);
      all.insert(all.end(), entry->second.begin(), entry->second.end());
    }
    return all;
  };
  return {std::move(errors), Vector(constants.size(), 10)};
}

Vector catalogue_point(Curves& curves) {
  Vector point(constants.size());
  for (auto& [name, curve] : curves) {
    const std::vector<TransportParameter> parameters = parameters_of(curve.catalogue);
    for (const auto& [parameter, index] : curve.constant_of)
      point[index] = std::log(parameters[parameter].get() / constants[index].prior) / constants[index].deviation;
  }
  return point;
}

/// The errors of simulated times, by table and by size of message.
struct Errors {
  void add(const Curve& curve) {
    const Placement placement(curve.fabric);
    for (std::size_t row = 0; row < curve.sizes.size(); ++row) {
      const Program program =
          lone_program(curve.fabric, curve.group, {curve.collective, curve.sizes[row], curve.algorithm}).program;
      const Seconds time = simulate_flows(Team(), program, curve.fabric, placement, {}).duration;
      by_name[fmt::format("{}_{}", curve.is_current ? "current" : "earlier",
                          curve.sizes[row] < large ? "small" : "large")]
          .push_back(std::abs((time / curve.times[row]) - 1));
    }
  }
  double mean(const std::string& name) const { return record_errors(name, by_name.at(name)); }

  std::map<std::string, std::vector<double>> by_name;
};

TEST(PublishedCollectives, AreMetByTheCatalogue) {
  Errors errors;
  for (const auto& [name, curve] : published_curves()) errors.add(curve);
  EXPECT_LE(errors.mean("current_large"), 0.12);
  EXPECT_LE(errors.mean("current_small"), 0.30);
  EXPECT_LE(errors.mean("earlier_large"), 0.04);
  EXPECT_LE(errors.mean("earlier_small"), 0.15);
}

TEST(PublishedCollectives, AreFittedNoBetterByConstantsNearTheCatalogues) {
  Curves curves = published_curves();
  const LeastSquares problem = problem_without(curves, 0);
  const Vector catalogue = catalogue_point(curves);
  const Vector best = problem.descend(catalogue);
  for (std::size_t index = 0; const Constant& constant : constants) {
    const double value = constant.prior * std::exp(best[index++] * constant.deviation);
    RecordProperty(fmt::format("{}.{}", constant.entry, constant.key), fmt::format("{:.3g}", value));
  }
  EXPECT_LT(problem.cost_at(catalogue), 1.02 * problem.cost_at(best));
}

/// Each fit starts from the priors, and so knows nothing of the catalogue's fitted constants.
TEST(PublishedCollectives, ArePredictedByAFitThatLeavesOutTheirSizeOfCluster) {
  Curves curves = published_curves();
  std::set<std::uint32_t> cluster_sizes;
  for (const auto& [name, curve] : curves) cluster_sizes.insert(curve.shape.ranks);
  Errors errors;
  for (const std::uint32_t gpus : cluster_sizes) {
    const Vector point = problem_without(curves, gpus).descend(Vector(constants.size()));
    Errors own;
    for (auto& [name, curve] : curves) {
      if (curve.shape.ranks != gpus) continue;
      curve.use(point);
      own.add(curve);
    }
    for (const auto& [name, values] : own.by_name) {
      record_errors(fmt::format("{}_on_{}_gpus", name, gpus), values);
      errors.by_name[name].insert(errors.by_name[name].end(), values.begin(), values.end());
    }
  }
  EXPECT_LE(errors.mean("current_large"), 0.12);
  EXPECT_LE(errors.mean("current_small"), 0.30);
  EXPECT_LE(errors.mean("earlier_large"), 0.07);
  EXPECT_LE(errors.mean("earlier_small"), 0.15);
}

}  // namespace
}  // namespace lightcone
