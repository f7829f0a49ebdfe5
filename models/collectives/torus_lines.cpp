#include "collectives/torus_lines.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

namespace lightcone {
namespace {

using Point = std::array<std::uint32_t, 3>;

/// A line closes round the back of the torus across at most this many strides, as where spares lie at its end.
constexpr std::uint32_t longest_skip = 4;

/// Returns true if the points fill more than half of the grid that their coordinates span.
bool is_dense(const std::vector<Point>& points, std::span<const std::uint32_t> sizes) {
  double grid = 1;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    std::vector<bool> used(sizes[axis]);
    for (const Point& point : points) used[point[axis]] = true;
    grid *= static_cast<double>(std::count(used.begin(), used.end(), true));
  }
  return 2.0 * size32(points) > grid;
}

TorusLine line_through(std::vector<std::uint32_t> ranks, const std::vector<Point>& points, std::uint32_t axis,
                       std::uint32_t size) {
  TorusLine line{std::move(ranks), axis};
  const auto place = [&](std::size_t index) { return points[line.ranks[index]][axis]; };
  std::uint32_t shortest = size;
  std::uint32_t longest = 0;
  for (std::size_t index = 1; index < line.ranks.size(); ++index) {
    shortest = std::min(shortest, place(index) - place(index - 1));
    longest = std::max(longest, place(index) - place(index - 1));
  }
  const std::uint32_t length = place(line.ranks.size() - 1) - place(0);
  const std::uint32_t back = size - length;
  line.closed = back <= longest || (2 * back < size && back <= longest_skip * shortest);
  const std::uint32_t mean = line.closed ? size / size32(line.ranks) : length / (size32(line.ranks) - 1);
  line.stride = std::max(mean / shortest, 1U) * shortest;
  return line;
}

void add_lines(std::vector<TorusLine>& lines, const std::vector<Point>& points, std::uint32_t axis,
               std::uint32_t size) {
  const auto across = [&](std::uint32_t rank) {
    return std::pair(points[rank][(axis + 1) % 3], points[rank][(axis + 2) % 3]);
  };
  std::vector<std::uint32_t> ranks(points.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::sort(ranks, {}, [&](std::uint32_t rank) { return std::pair(across(rank), points[rank][axis]); });
  for (auto first = ranks.begin(); first != ranks.end();) {
    const auto last =
        std::find_if(first, ranks.end(), [&](std::uint32_t rank) { return across(rank) != across(*first); });
    if (last - first > 1) lines.push_back(line_through({first, last}, points, axis, size));
    first = last;
  }
}

}  // namespace

TorusLines torus_lines_of(const Fabric& fabric, const Group& group) {
  const std::vector<std::uint32_t>& sizes = fabric.topology().facts().axes;
  if (sizes.empty()) return {};
  std::vector<Point> points;
  points.reserve(group.size());
  for (const GpuId gpu : group) points.push_back(fabric.topology().coordinates_of(fabric.planned_port_of(gpu)));
  if (!is_dense(points, sizes)) return {};

  TorusLines found{{}, std::vector<double>(group.size())};
  for (std::uint32_t axis = 0; axis < sizes.size(); ++axis) add_lines(found.lines, points, axis, sizes[axis]);
  for (const TorusLine& line : found.lines) {
    for (const std::uint32_t rank : line.ranks) found.capacities[rank] += line.capacity();
  }
  return std::ranges::min(found.capacities) > 0 ? found : TorusLines{};
}

}  // namespace lightcone
