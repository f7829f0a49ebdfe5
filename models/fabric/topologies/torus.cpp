#include "fabric/topologies/torus.hpp"

#include <fmt/format.h>

#include "fabric/topologies/torus_wiring.hpp"
#include "fabric/topology_kind.hpp"

namespace lightcone {

using namespace torus;

namespace {

Point read_sizes(const Value& value, bool in_whole_cubes) {
  const std::vector<Value> entries = value.list();
  if (entries.empty() || entries.size() > 3) value.refuse("a torus has one to three dimensions");
  Point sizes{1, 1, 1};
  for (std::size_t dimension = 0; dimension < entries.size(); ++dimension)
    sizes[dimension] = entries[dimension].count(1, 1'000'000);
  if (in_whole_cubes && within_cube(sizes) != Point{}) {
    value.refuse("circuit switches join cubes of 4×4×4, so it needs three multiples of 4");
  }
  return sizes;
}

void check_sizes(const Value& value) { read_sizes(value, false); }

/// The most compact torus of this many cubes.
Point slice_of(std::uint32_t cubes) {
  Point best{1, 1, cubes};
  for (std::uint32_t x = 1; x * x * x <= cubes; ++x) {
    for (std::uint32_t y = x; x * y * y <= cubes; ++y) {
      const Point shape{x, y, cubes / x / y};
      if (volume(shape) == cubes && shape[0] + shape[1] + shape[2] < best[0] + best[1] + best[2]) best = shape;
    }
  }
  return {best[0] * cube_side, best[1] * cube_side, best[2] * cube_side};
}

}  // namespace

Torus::Torus(const Settings& fabric, const Cluster& cluster, const PerTier& rates,
             std::optional<std::uint64_t> job_gpus)
    : ports_(cluster.gpus_per_site()), switched_(fabric.get("ocs", false).boolean()) {
  const Value dimensions = fabric.need("dimensions");
  sizes_ = read_sizes(dimensions, switched_);
  if (volume(sizes_) != ports_) {
    dimensions.refuse(fmt::format("holds {} GPUs, but a site has {}; change it, or cluster.nodes",
                                  with_commas(volume(sizes_)), with_commas(ports_)));
  }
  if (ports_ == 1) dimensions.refuse("a torus needs at least two GPUs");
  fabric.set_aside({"radix", "oversubscription", "pod_nodes"}, "a torus has no packet switches");
  if (!switched_) fabric.set_aside({"slice"}, "only circuit switches build a slice; set fabric.ocs");
  const Rate rate = rates.find(0)->rate();
  if (rates.find(1)->rate() != rate)
    rates.find(1)->refuse(fmt::format("does not match {}: a torus has one rate", to_text(rate)));
  facts_.cable_tiers = {{"torus", rate, "pluggable", {10}}};
  if (switched_) {
    if (cube_gpus % cluster.gpus_per_node != 0 || cube_gpus % cluster.scale_up_gpus != 0) {
      fabric.need("ocs").refuse(
          "a cube's 64 GPUs must be whole nodes and scale-up domains; change gpus_per_node or scale_up_gpus");
    }
    if (const auto slice = fabric.find("slice")) {
      sizes_ = read_sizes(*slice, true);
      if (volume(sizes_) > ports_ || volume(sizes_) < job_gpus.value_or(0)) {
        slice->refuse(fmt::format("holds {} GPUs, and must hold from the job's {} to the site's {}",
                                  with_commas(volume(sizes_)), with_commas(job_gpus.value_or(0)), with_commas(ports_)));
      }
    } else if (job_gpus && *job_gpus + cube_gpus <= ports_) {
      sizes_ = slice_of(ceil_div(std::max(static_cast<std::uint32_t>(*job_gpus), 1U), cube_gpus));
    }
    facts_.cable_tiers = {{"cube", rate, "copper", {1}}, {"circuit", rate, "pluggable", {50}, 0.5, 0.5}};
    facts_.switch_tiers = {{"circuit", 2 * ports_ / cube_gpus, rate, true}};
    facts_.swapped_ports = cube_gpus;
  }
  for (std::size_t dimension = 0; dimension < sizes_.size(); ++dimension) {
    first_cables_[dimension] = ports_ * size32(dimensions_);
    if (sizes_[dimension] > 1) dimensions_.push_back(dimension);
  }
  strides_ = {1, sizes_[0], sizes_[0] * sizes_[1]};
  facts_.usable_ports = static_cast<std::uint32_t>(volume(sizes_));
  facts_.bisection = rate * 2 * facts_.usable_ports / std::ranges::max(sizes_);
  facts_.axes = {sizes_.begin(), sizes_.end()};
  facts_.rings_both_ways = true;
  facts_.has_leaves = false;
  facts_.blocks = switched_ ? std::vector<Block>{{cube_side}, {face_gpus}, {cube_gpus}}
                            : std::vector<Block>{{sizes_[0]}, {sizes_[0] * sizes_[1]}};
}

std::shared_ptr<const NetworkWiring> Torus::wiring() const {
  return switched_ ? wire_cubes(ports_) : wire_torus(sizes_);
}

std::uint32_t Torus::distance(std::uint32_t from, std::uint32_t to) const {
  return switched_ ? Topology::distance(from, to) : *hops_between(from, to);
}

std::optional<std::uint32_t> Torus::hops_between(Vertex from, Vertex to) const {
  const Point here = point_of(from);
  const Point there = point_of(to);
  std::uint32_t links = 0;
  for (const std::size_t axis : dimensions_) {
    const std::uint32_t ahead = steps_up(here[axis], there[axis], sizes_[axis]);
    links += std::min(ahead, sizes_[axis] - ahead);
  }
  return links;
}

std::uint32_t Torus::tour_position(std::uint32_t port) const {
  const Point point = point_of(port);
  std::uint32_t position = 0;
  for (std::size_t dimension = 3; dimension-- > 0;) {
    position = (position * sizes_[dimension]) +
               (position % 2 == 0 ? point[dimension] : sizes_[dimension] - 1 - point[dimension]);
  }
  return position;
}

PathEstimate Torus::path_estimate(std::uint32_t /*first*/, std::uint32_t /*last*/, double distance) const {
  const Point offset = point_of(std::clamp(static_cast<std::uint32_t>(distance), 1U, facts_.usable_ports - 1));
  PathEstimate path_estimate{0, 0, 0};
  for (const std::size_t dimension : dimensions_) {
    const double links = std::min(offset[dimension], sizes_[dimension] - offset[dimension]);
    path_estimate.congestion = std::max(path_estimate.congestion, 2 * links == sizes_[dimension] ? links / 2 : links);
    path_estimate.most_links = path_estimate.mean_links += links;
  }
  // An axis of two GPUs has two links between them. Some GPUs send on to the next row, and there may have only one.
  if (std::ranges::max(sizes_) > 2) path_estimate.congestion = std::max(path_estimate.congestion, 1.0);
  return path_estimate;
}

GraphTopology::Vertex Torus::vertex_of(const Network& network, std::uint32_t port) const {
  return switched_ ? network.home_of(port) : port;
}

void Torus::all_hops(const Network* network, Vertex from, Hops& hops) const {
  const Point point = point_of(from);
  for (const std::size_t dimension : dimensions_) {
    for (const Direction direction : {Direction::up, Direction::down})
      hops.push_back(hop_from(network, point, dimension, direction));
  }
}

Torus::Point Torus::point_of(Vertex vertex) const {
  if (!switched_) return unflatten(vertex, sizes_);
  const Point corner = unflatten(vertex / cube_gpus, in_cubes(sizes_));
  const Point within = unflatten(vertex % cube_gpus, cube);
  return {(corner[0] * cube_side) + within[0], (corner[1] * cube_side) + within[1],
          (corner[2] * cube_side) + within[2]};
}

GraphTopology::Vertex Torus::vertex_at(const Point& point) const {
  if (!switched_) return flatten(point, sizes_);
  return (flatten(in_cubes(point), in_cubes(sizes_)) * cube_gpus) + flatten(within_cube(point), cube);
}

GraphTopology::Hop Torus::hop_in_slice(const Network* network, const Point& point, std::size_t dimension,
                                       Direction direction) const {
  const bool up = direction == Direction::up;
  Point next = point;
  next[dimension] = next_place(point[dimension], sizes_[dimension], up);
  const Vertex from = vertex_at(point);
  const Vertex to = vertex_at(next);
  // A torus is the only network of its site, and has one port for each GPU.
  const auto cube_of = [&](Vertex vertex) {
    if (network == nullptr) return vertex / cube_gpus;
    const GpuId first{network->index * ports_};
    return (network->placement.host_of(first + vertex) - first) / cube_gpus;
  };
  const std::uint32_t line = line_of(within_cube(point), dimension);
  const std::uint32_t step = (up ? point : next)[dimension] % cube_side;
  if (step + 1 < cube_side) return {to, (cube_of(from) * cube_cables) + (line * (cube_side - 1)) + step, direction, 0};
  const auto fibre = [&](Vertex vertex, bool high) {
    return (ports_ / cube_gpus * cube_cables) + (cube_of(vertex) * cube_fibres) + (2 * line) + (high ? 1 : 0);
  };
  return {to, fibre(from, up), Direction::up, 1, fibre(to, !up)};
}

namespace {

std::shared_ptr<const Topology> build(const TopologyRequest& request) {
  const Cluster& cluster = request.spec.cluster;
  for (const auto& [key, only] :
       {std::pair("planes", 1U), {"spare_rails", 0U}, {"nics_per_node", cluster.gpus_per_node}}) {
    const Value given = request.fabric.need(key);
    if (given.count(0, most_gpus) != only) given.refuse(fmt::format("a torus joins its GPUs directly; use {}", only));
  }
  return std::make_shared<Torus>(request.fabric, cluster, request.rates, request.job_gpus);
}

}  // namespace

const TopologyKind torus_kind{
    "torus", build, {{"dimensions", check_sizes}, {"ocs", kinds::flag}, {"slice", check_sizes}}};

}  // namespace lightcone
