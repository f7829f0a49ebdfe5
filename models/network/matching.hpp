#pragma once

#include <algorithm>
#include <numeric>
#include <span>

namespace lightcone {

/// Calls `emit(from, to, amount)` fewer times than there are senders and receivers, so that each sender sends its
/// `out` in all, and each receiver gets its `in`. Their sums must be equal.
///
/// Both are laid out on a circle, the senders `shift` further on, and those that overlap are paired.
template <class Emit>
void match(std::span<const double> out, std::span<const double> in, double shift, Emit emit) {
  const double sliver = 1e-12 * std::accumulate(out.begin(), out.end(), 0.0);
  std::size_t to = 0;
  double room = in[0] - shift;
  for (std::size_t from = 0; from < out.size(); ++from) {
    for (double left = out[from]; left > sliver;) {
      while (room <= sliver) room += in[to = (to + 1) % in.size()];
      const double amount = room < left - sliver ? room : left;
      emit(from, to, amount);
      left -= amount;
      room -= amount;
    }
  }
}

}  // namespace lightcone
