#pragma once

#include <optional>

#include "fabric/placement.hpp"
#include "lightcone/settings.hpp"

namespace lightcone {

/// Which of each site's nodes a job gets, and in which order. The others are its spares.
class NodeChoice {
 public:
  explicit NodeChoice(const Settings& job);

  /// Refuses a list that does not give each site `job_nodes` nodes.
  Placement place(const Fabric& fabric, std::uint32_t job_nodes, std::uint64_t seed) const;

 private:
  bool scattered_ = false;
  std::optional<Value> list_;
};

}  // namespace lightcone
