// Tiles a torus with nodes, those with the boxes of rank groups, and those with the bricks of pipelines.
#include "workload/scheduler/torus_layout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "fabric/topologies/torus_geometry.hpp"

namespace lightcone {
namespace {

using namespace torus;

Point product(const Point& a, const Point& b) { return {a[0] * b[0], a[1] * b[1], a[2] * b[2]}; }
Point quotient(const Point& a, const Point& b) { return {a[0] / b[0], a[1] / b[1], a[2] / b[2]}; }
Point sum(const Point& a, const Point& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }

/// Returns the box of GPUs that every node fills, if there is one.
std::optional<Point> node_box(const Point& sizes, std::uint32_t gpus) {
  Point box{1, 1, 1};
  for (std::size_t axis = 0; axis < 3 && gpus > 1; ++axis) {
    box[axis] = std::min(gpus, sizes[axis]);
    if (sizes[axis] % box[axis] != 0 || gpus % box[axis] != 0) return std::nullopt;
    gpus /= box[axis];
  }
  return box;
}

/// Lists the boxes of `count` cells of which a grid holds at least `needed`. The thinnest along the last axis come
/// first, and among those the thinnest along the second.
std::vector<Point> boxes_that_fit(const Point& grid, std::uint32_t count, std::uint32_t needed) {
  std::vector<Point> boxes;
  for (std::uint32_t z = 1; z <= std::min(count, grid[2]); ++z) {
    for (std::uint32_t y = 1; y <= std::min(count / z, grid[1]); ++y) {
      const Point box{count / z / y, y, z};
      if (volume(box) == count && volume(quotient(grid, box)) >= needed) boxes.push_back(box);
    }
  }
  return boxes;
}

/// Returns a place on a path that snakes through a box from neighbour to neighbour.
Point snake_point(std::uint32_t step, const Point& box) {
  Point point = unflatten(step, box);
  if (step / box[0] % 2 == 1) point[0] = box[0] - 1 - point[0];
  if (point[2] % 2 == 1) point[1] = box[1] - 1 - point[1];
  return point;
}

/// Marks `count` cells that lie evenly through a grid. They rise steadily along the last axis, and step along the
/// others by the inverse powers of the plastic number, which leaves few gaps in a plane.
std::vector<bool> spread_cells(const Point& grid, std::uint32_t count) {
  constexpr std::array steps{0.7548776662466927, 0.5698402909980532};
  std::vector<bool> marked(volume(grid));
  for (std::uint32_t index = 0; index < count; ++index) {
    const auto along = [&](std::size_t axis) {
      const double share = axis == 2 ? (index + 0.5) / count : std::fmod(0.5 + (index * steps[axis]), 1);
      return static_cast<std::uint32_t>(share * grid[axis]);
    };
    std::size_t cell = flatten({along(0), along(1), along(2)}, grid);
    while (marked[cell]) cell = (cell + 1) % marked.size();
    marked[cell] = true;
  }
  return marked;
}

/// A grid of nodes, with the box of a rank group in nodes and the brick of a pipeline in boxes.
struct Tiling {
  Point grid;
  Point box;
  Point brick;

  Point bricks() const { return quotient(grid, product(box, brick)); }

  void add_nodes(std::uint32_t index, std::vector<std::uint32_t>& nodes) const {
    const Point corner = product(unflatten(index, bricks()), brick);
    for (std::uint32_t stage = 0; stage < volume(brick); ++stage) {
      const Point first = product(sum(corner, snake_point(stage, brick)), box);
      for (std::uint32_t node = 0; node < volume(box); ++node)
        nodes.push_back(flatten(sum(first, unflatten(node, box)), grid));
    }
  }
};

/// A rank group communicates most, so it takes the most compact box that leaves room for a brick. The brick is thin, so
/// that it stays within a region, and so that the data-parallel lines along the last axis share few links.
std::optional<Tiling> find_tiling(const Point& sizes, const Point& node, std::uint32_t job_nodes,
                                  std::uint32_t box_nodes, std::uint32_t stages) {
  const Point grid = quotient(sizes, node);
  std::vector<Point> boxes = boxes_that_fit(grid, box_nodes, ceil_div(job_nodes, box_nodes));
  std::ranges::stable_sort(boxes, {}, [&](const Point& box) {
    const Point gpus = product(box, node);
    return gpus[0] + gpus[1] + gpus[2];
  });
  for (const Point& box : boxes) {
    const std::vector<Point> bricks =
        boxes_that_fit(quotient(grid, box), stages, ceil_div(job_nodes, box_nodes * stages));
    if (!bricks.empty()) return Tiling{grid, box, bricks.front()};
  }
  if (boxes.empty()) return std::nullopt;
  return Tiling{grid, boxes.front(), {1, 1, 1}};
}

/// Returns a site's nodes in the order of the job's bricks, and then the others.
std::vector<std::uint32_t> node_order(const Tiling& tiling, std::uint32_t job_nodes, bool is_large) {
  constexpr std::uint32_t fewest_bricks_per_spare = 8;
  const auto bricks = static_cast<std::uint32_t>(volume(tiling.bricks()));
  const std::uint32_t spares =
      bricks - ceil_div(job_nodes, static_cast<std::uint32_t>(volume(product(tiling.box, tiling.brick))));
  const bool spreads = is_large && spares * fewest_bricks_per_spare <= bricks;
  const std::vector<bool> is_spare = spread_cells(tiling.bricks(), spreads ? spares : 0);
  std::vector<std::uint32_t> nodes;
  for (std::uint32_t brick = 0; brick < bricks; ++brick) {
    if (!is_spare[brick]) tiling.add_nodes(brick, nodes);
  }
  nodes.resize(job_nodes);
  std::vector<bool> is_listed(volume(tiling.grid));
  for (const std::uint32_t node : nodes) is_listed[node] = true;
  for (std::uint32_t node = 0; node < is_listed.size(); ++node) {
    if (!is_listed[node]) nodes.push_back(node);
  }
  return nodes;
}

}  // namespace

IdVector<NodeId, NodeId> lay_onto_torus(const Fabric& fabric, std::uint32_t job_nodes, std::uint32_t rank_group_gpus,
                                        std::uint32_t stages) {
  // In a smaller torus no spare is far away.
  constexpr std::uint32_t small_torus = 4096;
  const Cluster& cluster = fabric.cluster();
  const std::vector<std::uint32_t>& axes = fabric.topology().facts().axes;
  const Point sizes{axes[0], axes[1], axes[2]};
  const std::optional<Point> node = node_box(sizes, cluster.gpus_per_node);
  if (!node || cluster.scale_up_gpus > cluster.gpus_per_node) return {};

  // A node may hold several rank groups, and a box is then the fewest nodes that hold whole ones.
  const std::uint32_t box_gpus = std::lcm(rank_group_gpus, cluster.gpus_per_node);
  const std::uint32_t boxes = stages / std::gcd(stages, box_gpus / rank_group_gpus);
  const std::optional<Tiling> tiling = find_tiling(sizes, *node, job_nodes, box_gpus / cluster.gpus_per_node, boxes);
  if (!tiling) return {};
  const std::vector<std::uint32_t> order = node_order(*tiling, job_nodes, cluster.gpus_per_site() > small_torus);
  IdVector<NodeId, NodeId> hosts;
  for (std::uint32_t site = 0; site < cluster.sites; ++site) {
    for (const std::uint32_t place : order) hosts.push_back(cluster.nodes_of(site)[place]);
  }
  return hosts;
}

}  // namespace lightcone
