#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "fabric/part.hpp"

namespace lightcone {

/// What is broken or slow in a fabric at one moment. Where impairments overlap, the worst counts.
class Health {
 public:
  explicit Health(const Fabric& fabric, std::span<const Impairment> impairments = {});

  void add(const Impairment& impairment);
  void remove(const Impairment& impairment);
  const std::vector<Impairment>& impairments() const { return impairments_; }

  bool alive(CableId cable) const { return cables_.speed[cable.index] > 0; }
  std::uint32_t dead_cables() const { return dead_cables_; }

  /// Those of some cables that are dead or slow, in order.
  std::span<const CableId> impaired(IdRange<CableId> cables) const;

  /// The share of its speed that a GPU has left.
  double speed(GpuId gpu) const { return gpus_.speed[gpu.index]; }

  /// What the slowest of some links of one tier carries. A GPU's scale-up cables carry its links together.
  Rate least_rate(IdRange<LinkId> links) const;

 private:
  struct Speeds {
    std::vector<float> speed;
    std::unordered_multimap<std::uint32_t, float> limits;

    void change(std::uint32_t index, float limit, bool adding);
  };

  void change(const Impairment& impairment, bool adding);

  const Fabric* fabric_;
  std::vector<Impairment> impairments_;
  Speeds gpus_;
  Speeds cables_;
  std::vector<CableId> impaired_cables_;  // sorted
  std::uint32_t dead_cables_ = 0;
};

}  // namespace lightcone
