#pragma once

#include <cstdint>

namespace lightcone {

/// A number to divide by, which is known only at run time but then used very often. Dividing by it takes one
/// multiplication, and is exact for every 32-bit dividend.
class Divisor {
 public:
  /// `value` must not be 0.
  constexpr explicit Divisor(std::uint32_t value = 1) : reciprocal_(UINT64_MAX / value), value_(value) {}

  constexpr std::uint32_t value() const { return value_; }

  /// The reciprocal is rounded down, so the product falls short of (dividend + 1) / value, but by less than 1 / value.
  friend constexpr std::uint32_t operator/(std::uint32_t dividend, const Divisor& divisor) {
    return static_cast<std::uint32_t>((__uint128_t{divisor.reciprocal_} * (std::uint64_t{dividend} + 1)) >> 64);
  }
  friend constexpr std::uint32_t operator%(std::uint32_t dividend, const Divisor& divisor) {
    return dividend - (dividend / divisor * divisor.value_);
  }
  friend constexpr std::uint32_t operator*(std::uint32_t factor, const Divisor& divisor) {
    return factor * divisor.value_;
  }

 private:
  std::uint64_t reciprocal_;
  std::uint32_t value_;
};

}  // namespace lightcone
