// The arithmetic of places in a torus and in its cubes.

#pragma once

#include <array>
#include <cstdint>

namespace lightcone::torus {

/// A place along each of three axes, or the three sizes of a box.
using Point = std::array<std::uint32_t, 3>;

inline constexpr std::uint32_t cube_side = 4;
inline constexpr Point cube{cube_side, cube_side, cube_side};
inline constexpr std::uint32_t face_gpus = cube_side * cube_side;
inline constexpr std::uint32_t cube_gpus = face_gpus * cube_side;
/// A cube has this many lines of four GPUs. Each line has three copper cables, and a fibre at each end.
inline constexpr std::uint32_t cube_lines = 3 * face_gpus;
inline constexpr std::uint32_t cube_cables = cube_lines * (cube_side - 1);
inline constexpr std::uint32_t cube_fibres = 2 * cube_lines;

/// Places in a box are numbered along the first axis first.
constexpr Point unflatten(std::uint32_t index, const Point& sizes) {
  return {index % sizes[0], index / sizes[0] % sizes[1], index / sizes[0] / sizes[1]};
}
constexpr std::uint32_t flatten(const Point& point, const Point& sizes) {
  return point[0] + (sizes[0] * (point[1] + (sizes[1] * point[2])));
}
constexpr std::uint64_t volume(const Point& sizes) { return std::uint64_t{sizes[0]} * sizes[1] * sizes[2]; }

constexpr Point in_cubes(const Point& point) {
  return {point[0] / cube_side, point[1] / cube_side, point[2] / cube_side};
}
constexpr Point within_cube(const Point& point) {
  return {point[0] % cube_side, point[1] % cube_side, point[2] % cube_side};
}

/// Returns the line of its cube that a GPU is on, along an axis. Each line's two ends go to one circuit switch.
constexpr std::uint32_t line_of(const Point& within, std::size_t axis) {
  return (static_cast<std::uint32_t>(axis) * face_gpus) + (within[(axis + 1) % 3] * cube_side) + within[(axis + 2) % 3];
}

/// Returns the next place round a ring of `size` places, upwards or downwards.
constexpr std::uint32_t next_place(std::uint32_t place, std::uint32_t size, bool up) {
  if (up) return place + 1 == size ? 0 : place + 1;
  return (place == 0 ? size : place) - 1;
}

/// Returns the number of steps upwards round a ring of `size` places that lead from one place to another.
constexpr std::uint32_t steps_up(std::uint32_t from, std::uint32_t to, std::uint32_t size) {
  return to >= from ? to - from : to + size - from;
}

}  // namespace lightcone::torus
