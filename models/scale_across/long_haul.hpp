#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "fabric/transport.hpp"
#include "lightcone/settings.hpp"

namespace lightcone {

/// How sites keep their models together.
struct SyncPlan {
  std::optional<std::uint32_t> inner_steps;  // DiLoCo's; without, the sites are one job that syncs in every step
  Seconds all_reduce{};                      // of the payload, between all sites
  Seconds fetch{};                           // of the model, from one peer
  Bytes bytes;                               // that all sites together send for that all-reduce

  // The payload goes in one round for each fragment.
  std::uint32_t fragments = 1;
  std::uint32_t overlap_steps = 0;
  std::vector<Seconds> rounds;  // by the number of sites in one
  std::optional<std::uint32_t> quorum;
  Seconds grace{};

  /// The steps between a round and the one before. Rounds are numbered from 0, and spaced as evenly as can be.
  double stride(std::uint64_t round) const {
    const std::uint64_t steps = inner_steps.value_or(1);
    const std::uint64_t place = round % fragments;
    const std::uint64_t between = ((place + 1) * steps / fragments) - (place * steps / fragments);
    return static_cast<double>(between);
  }

  /// What each step waits on average, with no faults.
  Seconds exposed(Seconds step) const {
    if (!inner_steps) return all_reduce;
    return std::max(Seconds{}, rounds.back() - (overlap_steps * step)) * fragments / *inner_steps;
  }
};

/// [scale_across]: each site has one long-haul rate, and lies one distance from the next.
class LongHaul {
 public:
  explicit LongHaul(const Settings& settings);

  bool is_synchronous() const { return method_ == Method::synchronous; }

  /// `model_size` is the default payload, where the job has a model.
  SyncPlan plan(std::uint32_t sites, std::optional<Bytes> model_size) const;

  /// For `size` to reach the next site.
  Seconds hop(Bytes size) const { return latency_ + size / rate_; }

 private:
  enum class Method : std::uint8_t { synchronous, diloco, streaming, decoupled };

  void read_rounds();
  Seconds all_reduce(std::uint32_t sites, Bytes size) const;

  Settings settings_;
  Method method_;
  SyncPlan rules_;  // all that does not depend on sites or payload
  std::optional<Bytes> payload_;
  double compression_;
  Rate rate_;
  Seconds latency_{};
};

}  // namespace lightcone
