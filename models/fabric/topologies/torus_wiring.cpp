#include "fabric/topologies/torus_wiring.hpp"

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <vector>

#include "fabric/divisor.hpp"

namespace lightcone {
namespace {

using namespace torus;

/// A region is a run of 64 GPUs, which is a cube if there are any. A collective over a large torus has every region
/// tell every other its rates, so such a torus has only a few regions, of many runs each.
std::uint32_t region_gpus(std::uint32_t gpus) {
  constexpr std::uint32_t small_torus = 8192;
  constexpr std::uint32_t most_regions = 32;
  return cube_gpus * (gpus <= small_torus ? 1 : ceil_div(gpus, cube_gpus * most_regions));
}

std::vector<std::size_t> long_axes(const Point& sizes) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] > 1) axes.push_back(axis);
  }
  return axes;
}

class TorusWiring final : public NetworkWiring {
 public:
  TorusWiring(const Point& sizes, std::uint32_t gpus)
      : NetworkWiring({0, gpus * size32(long_axes(sizes))}, 0, ceil_div(gpus, region_gpus(gpus))),
        sizes_(sizes),
        axes_(long_axes(sizes)),
        gpus_(gpus),
        region_gpus_(region_gpus(gpus)) {}

  RegionId region_of_port(std::uint32_t port) const override { return port / region_gpus_; }
  RegionId region_of_cable(std::uint32_t cable) const override { return region_of_port(cable % gpus_); }
  End lower_end(std::uint32_t cable) const override { return {End::nic, cable % gpus_}; }
  End upper_end(std::uint32_t cable) const override {
    return {End::nic, neighbour(cable % gpus_, axes_[cable / gpus_], true)};
  }
  Switch switch_at(std::uint32_t /*index*/) const override { return {}; }
  std::uint32_t degree_of(End /*holder*/) const override { return 2 * size32(axes_); }

  std::uint32_t cable_at(End holder, std::uint32_t place) const override {
    if (place < axes_.size()) return (place * gpus_) + holder.index;
    const std::uint32_t own = place - size32(axes_);
    return (own * gpus_) + neighbour(holder.index, axes_[own], false);
  }

  std::vector<IdRange<CableId>> cables_in(RegionId region) const override {
    const std::uint32_t first = region * region_gpus_;
    std::vector<IdRange<CableId>> cables;
    for (std::uint32_t own = 0; own < axes_.size(); ++own)
      append_range(cables, {{(own * gpus_) + first}, std::min(region_gpus_.value(), gpus_.value() - first)});
    return cables;
  }

 private:
  std::uint32_t neighbour(std::uint32_t port, std::size_t axis, bool up) const {
    Point point = unflatten(port, sizes_);
    point[axis] = next_place(point[axis], sizes_[axis], up);
    return flatten(point, sizes_);
  }

  Point sizes_;
  std::vector<std::size_t> axes_;
  Divisor gpus_;
  Divisor region_gpus_;
};

class CubeWiring final : public NetworkWiring {
 public:
  explicit CubeWiring(std::uint32_t gpus)
      : NetworkWiring({0, gpus / cube_gpus * cube_cables, gpus / cube_gpus * (cube_cables + cube_fibres)}, cube_lines,
                      ceil_div(gpus, region_gpus(gpus))),
        cubes_(gpus / cube_gpus),
        region_cubes_(region_gpus(gpus) / cube_gpus) {}

  RegionId region_of_port(std::uint32_t port) const override { return port / cube_gpus / region_cubes_; }
  RegionId region_of_cable(std::uint32_t cable) const override {
    return (is_fibre(cable) ? fibre_of(cable) / cube_fibres : cable / cube_cables) / region_cubes_;
  }

  End lower_end(std::uint32_t cable) const override {
    if (!is_fibre(cable)) return gpu_on(cable / line_cables, cable % line_cables);
    return gpu_on(fibre_of(cable) / 2, fibre_of(cable) % 2 * line_cables);
  }

  End upper_end(std::uint32_t cable) const override {
    if (!is_fibre(cable)) return gpu_on(cable / line_cables, (cable % line_cables) + 1);
    return {End::network_switch, fibre_of(cable) / 2 % cube_lines};
  }

  Switch switch_at(std::uint32_t index) const override { return {{index}, 0, {}}; }
  std::uint32_t switches_alike(std::uint32_t first) const override { return cube_lines - first; }
  std::uint32_t degree_of(End holder) const override { return holder.kind == End::nic ? 6 : 2 * cubes_; }

  std::uint32_t cable_at(End holder, std::uint32_t place) const override {
    if (holder.kind != End::nic) return first_of_tier(1) + (place / 2 * cube_fibres) + (2 * holder.index) + (place % 2);
    const Point within = unflatten(holder.index % cube_gpus, cube);
    const auto line = [&](std::size_t axis) { return (holder.index / cube_gpus * cube_lines) + line_of(within, axis); };
    boost::container::static_vector<std::uint32_t, 6> cables;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (within[axis] < line_cables) cables.push_back((line(axis) * line_cables) + within[axis]);
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (within[axis] % line_cables == 0)
        cables.push_back(first_of_tier(1) + (2 * line(axis)) + (within[axis] / line_cables));
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (within[axis] > 0) cables.push_back((line(axis) * line_cables) + within[axis] - 1);
    }
    return cables[place];
  }

  std::vector<IdRange<CableId>> cables_in(RegionId region) const override {
    const std::uint32_t first = region * region_cubes_;
    const std::uint32_t count = std::min(region_cubes_.value(), cubes_ - first);
    std::vector<IdRange<CableId>> cables{{{first * cube_cables}, count * cube_cables}};
    append_range(cables, {{first_of_tier(1) + (first * cube_fibres)}, count * cube_fibres});
    return cables;
  }

 private:
  static constexpr std::uint32_t line_cables = cube_side - 1;

  /// Returns the GPU that lies `step` along a line. The lines of all cubes are counted together.
  static End gpu_on(std::uint32_t line, std::uint32_t step) {
    const std::uint32_t axis = line % cube_lines / face_gpus;
    Point within{};
    within[axis] = step;
    within[(axis + 1) % 3] = line / cube_side % cube_side;
    within[(axis + 2) % 3] = line % cube_side;
    return {End::nic, (line / cube_lines * cube_gpus) + flatten(within, cube)};
  }

  bool is_fibre(std::uint32_t cable) const { return cable >= first_of_tier(1); }
  std::uint32_t fibre_of(std::uint32_t cable) const { return cable - first_of_tier(1); }

  std::uint32_t cubes_;
  Divisor region_cubes_;
};

}  // namespace

std::shared_ptr<const NetworkWiring> wire_torus(const Point& sizes) {
  return std::make_shared<TorusWiring>(sizes, static_cast<std::uint32_t>(volume(sizes)));
}

std::shared_ptr<const NetworkWiring> wire_cubes(std::uint32_t gpus) { return std::make_shared<CubeWiring>(gpus); }

}  // namespace lightcone
