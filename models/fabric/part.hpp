#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "fabric/fabric.hpp"

namespace lightcone {

/// The kinds of thing that can fail. A link is a cable, and a job is the software of one site. A rack, a power domain
/// and a cooling domain are each a run of nodes. A rail is the links of one NIC of each node of a site, and a pod is
/// all links of a region. A scale-up cable is all that joins one GPU to the scale-up switches of its domain.
enum class PartKind : std::uint8_t {
  gpu,
  node,
  nic,
  transceiver,
  link,
  network_switch,
  scale_up_switch,
  scale_up_cable,
  job,
  site,
  rack,
  power,
  cooling,
  rail,
  pod
};
inline constexpr std::size_t part_kinds = 15;
inline constexpr std::array<std::string_view, part_kinds> part_kind_names{
    "gpu",  "node", "nic",   "transceiver", "link", "switch", "scale-up-switch", "scale-up-cable", "job",
    "site", "rack", "power", "cooling",     "rail", "pod"};

constexpr std::string_view word_of(PartKind kind) { return part_kind_names.at(static_cast<std::size_t>(kind)); }

constexpr bool is_network(PartKind kind) {
  return (kind >= PartKind::nic && kind <= PartKind::network_switch) || kind >= PartKind::rail;
}
/// A part of these kinds cannot be slow. While it is dead, its scale-up domain is down.
constexpr bool is_scale_up(PartKind kind) {
  return kind == PartKind::scale_up_switch || kind == PartKind::scale_up_cable;
}
constexpr bool is_node_group(PartKind kind) { return kind >= PartKind::site && kind <= PartKind::cooling; }

/// One thing that can fail.
struct Part {
  PartKind kind;
  /// This is the part's id among those of its kind. For a job, it is the site.
  std::uint32_t index;

  friend auto operator<=>(const Part&, const Part&) = default;
};

/// A part that has only the share `capacity` of its speed left. At 0 it is dead.
struct Impairment {
  Part part;
  float capacity = 0;

  /// Returns true if it ends whatever runs on the part. Any other impairment only slows a job, or cuts its paths.
  bool is_crash() const { return capacity == 0 && !is_network(part.kind); }

  friend auto operator<=>(const Impairment&, const Impairment&) = default;
};

/// The GPUs and cables whose speed an impairment sets.
struct Footprint {
  IdRange<GpuId> gpus;
  std::vector<CableId> cables;
};

Footprint footprint_of(const Fabric& fabric, const Impairment& impairment);

/// Returns the GPUs of the scale-up domain whose work stops when a part dies. That is so for a scale-up switch or
/// cable, and for one link or transceiver of such a cable. For any other part, the range is empty.
IdRange<GpuId> domain_struck_by(const Fabric& fabric, Part part);

std::uint32_t count_parts(const Fabric& fabric, PartKind kind);

/// Stands for `count` parts that are like `sample` in all but their place.
struct AlikeParts {
  Part sample;
  std::uint32_t count;
};

/// Sorts all parts of a kind into a few sets, so that sums over them need not visit each. Cables and switches are alike
/// if they are of one tier. Transceivers must also be of one kind, and carry as many cables.
std::vector<AlikeParts> alike_parts(const Fabric& fabric, PartKind kind);

RegionId region_of(const Fabric& fabric, Part part);
std::uint32_t site_of(const Fabric& fabric, Part part);

/// Returns a number that is the same for this part in any design that has it, and that no other part of its kind has.
/// Random streams are keyed by it, so that designs meet the same faults.
std::uint64_t stable_key(const Fabric& fabric, Part part);

}  // namespace lightcone
