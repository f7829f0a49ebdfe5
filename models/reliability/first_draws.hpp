// This file draws the first number of many random streams at once, to find the few parts that fail among millions.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace lightcone {

/// Returns, in order, the places of the `parts` for which the first `uniform()` of `RandomStream(key, replica, part)`
/// is from `least` to `most`. It may also return a place whose draw is within 2⁻³¹ of that range.
std::vector<std::uint32_t> first_draws_within(double least, double most, std::uint64_t key, std::uint32_t replica,
                                              std::span<const std::uint64_t> parts);

}  // namespace lightcone
