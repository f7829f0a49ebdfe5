#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "fabric/part.hpp"

namespace lightcone {

/// Says what is broken or slow in a fabric at one moment. Where impairments overlap, the worst counts.
class Health {
 public:
  explicit Health(const Fabric& fabric, std::span<const Impairment> impairments = {});

  void add(const Impairment& impairment);
  void remove(const Impairment& impairment);
  const std::vector<Impairment>& impairments() const { return impairments_; }

  bool alive(CableId cable) const { return cables_.state_of(cable.index) != Speeds::dead; }
  std::uint32_t dead_cables() const { return dead_cables_; }
  bool has_impaired_gpus() const { return !gpus_.limits.empty(); }

  /// Returns those of `cables` that are dead or slow, in order.
  std::span<const CableId> impaired(IdRange<CableId> cables) const;

  /// These two return the share of its speed that a GPU or a cable has left.
  double speed(GpuId gpu) const { return gpus_.of(gpu.index); }
  double speed(CableId cable) const { return cables_.of(cable.index); }

  /// Returns the rate of the slowest of `links`, which must be of one tier. A GPU's scale-up link is carried by all its
  /// scale-up cables together, so it loses only the share of each cable that is impaired.
  Rate least_rate(IdRange<LinkId> links) const {
    const Rate healthy = fabric_->payload_rate(links.first);
    return impaired_cables_.empty() ? healthy : healthy * share_left(links);
  }

 private:
  /// Holds the speed of each part of one kind, which is the least of the limits that impairments put on it. Nearly all
  /// parts are healthy, so each has only two bits of state.
  struct Speeds {
    enum State : std::uint8_t { healthy, slow, dead };

    explicit Speeds(std::size_t parts) : states((parts + 3) / 4) {}

    State state_of(std::uint32_t index) const { return static_cast<State>((states[index / 4] >> (index % 4 * 2)) & 3); }
    float of(std::uint32_t index) const { return state_of(index) == healthy ? 1 : least_limit(index); }
    float least_limit(std::uint32_t index) const;
    void change(std::uint32_t index, float limit, bool adding);

    std::vector<std::uint8_t> states;
    std::unordered_multimap<std::uint32_t, float> limits;
  };

  double share_left(IdRange<LinkId> links) const;
  void change(const Impairment& impairment, bool adding);

  const Fabric* fabric_;
  std::vector<Impairment> impairments_;
  Speeds gpus_;
  Speeds cables_;
  std::vector<CableId> impaired_cables_;  // sorted
  std::uint32_t dead_cables_ = 0;
};

}  // namespace lightcone
