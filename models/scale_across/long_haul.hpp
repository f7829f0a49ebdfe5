#pragma once

#include <optional>

#include "fabric/transport.hpp"
#include "lightcone/settings.hpp"

namespace lightcone {

/// How sites keep their models together.
struct SyncPlan {
  std::optional<std::uint32_t> inner_steps;  // DiLoCo's; without, the sites are one job that syncs in every step
  Seconds all_reduce{};                      // of the payload, between the sites
  Seconds fetch{};                           // of the payload, from one peer
};

/// [scale_across]: sites in a ring, each joined to the next at one rate.
class LongHaul {
 public:
  explicit LongHaul(const Settings& settings);

  bool is_synchronous() const { return !inner_steps_; }

  /// `model_size` is the default payload, where the job has a model.
  SyncPlan plan(std::uint32_t sites, std::optional<Bytes> model_size) const;

  /// For `size` to reach the next site.
  Seconds hop(Bytes size) const { return latency_ + size / rate_; }

 private:
  Settings settings_;
  std::optional<std::uint32_t> inner_steps_;
  std::optional<Bytes> payload_;
  Rate rate_;
  Seconds latency_{};
};

}  // namespace lightcone
