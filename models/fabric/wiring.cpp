#include "fabric/wiring.hpp"

#include "fabric/cable_list.hpp"

namespace lightcone {

Position NetworkWiring::position_of(std::uint32_t cable) const {
  const std::uint32_t tier = tier_of(cable);
  return {cable - tier_starts_[tier], 0, 0, static_cast<std::uint16_t>(tier)};
}

std::uint32_t NetworkWiring::cables_alike(std::uint32_t first) const {
  return tier_starts_[tier_of(first) + 1] - first;
}

CableId CableList::wired(std::uint32_t place) const {
  if (stride_ == 0) return first_ + wiring_->cable_at(holder_, place);
  const std::uint32_t degree = wiring_->degree_of(holder_);
  return first_ + ((place / degree * stride_) + wiring_->cable_at(holder_, place % degree));
}

}  // namespace lightcone
