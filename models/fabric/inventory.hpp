#pragma once

#include <memory>
#include <span>
#include <vector>

#include "fabric/cable_list.hpp"
#include "fabric/hardware.hpp"
#include "lightcone/lists.hpp"

namespace lightcone {

class NetworkCopies;
class Optics;

/// The base of the inventory's tables. A table holds no parts: its `Source` works each one out from its id.
template <class IdType, class Source>
class PartTable {
 public:
  PartTable() = default;
  PartTable(std::shared_ptr<const Source> source, std::uint32_t size) : source_(std::move(source)), size_(size) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  IdRange<IdType> ids() const { return {{0}, size_}; }
  const Source& source() const { return *source_; }

 private:
  std::shared_ptr<const Source> source_;
  std::uint32_t size_ = 0;
};

/// Each field of a cable comes from a function that is declared pure, so the compiler drops those that go unused.
class CableTable : public PartTable<CableId, NetworkCopies> {
 public:
  using PartTable::PartTable;
  Cable operator[](CableId id) const { return {position_of(id), region_of(id), lower_end(id), upper_end(id)}; }

  [[gnu::pure]] std::uint32_t tier_of(CableId id) const noexcept;
  [[gnu::pure]] RegionId region_of(CableId id) const noexcept;

 private:
  [[gnu::pure]] Position position_of(CableId id) const noexcept;
  [[gnu::pure]] End lower_end(CableId id) const noexcept;
  [[gnu::pure]] End upper_end(CableId id) const noexcept;
};

class SwitchTable : public PartTable<SwitchId, NetworkCopies> {
 public:
  using PartTable::PartTable;
  Switch operator[](SwitchId id) const;
};

class TransceiverTable : public PartTable<TransceiverId, Optics> {
 public:
  using PartTable::PartTable;
  Transceiver operator[](TransceiverId id) const;
};

/// Describes every part of the fabric, over all sites. Cables and switches are numbered network by network. If scale-up
/// has cables of its own, they come last, and all of a GPU's scale-up cables together make up its two scale-up links.
///
/// Parts follow from their ids by arithmetic, so an inventory takes only a few bytes for each node.
struct Inventory {
  std::uint32_t regions = 0;
  std::uint32_t nics = 0;
  IdVector<NodeId, RegionId> node_regions;
  CableTable cables;
  SwitchTable switches;
  TransceiverTable transceivers;
  std::vector<SwitchId> leaves;
  std::uint32_t cables_per_network = 0;
  IdRange<CableId> scale_up_cables;
  std::uint32_t scale_up_cables_per_gpu = 0;
  /// A scale-up mesh joins this many GPUs. It is 0 where scale-up is switched.
  std::uint32_t mesh_gpus = 0;

  /// A NIC's cables come plane by plane.
  CableList cables_of(NicId nic) const;
  /// The cables of which the switch is the lower end come first.
  CableList cables_of(SwitchId id) const;
  CableList cables_of(TransceiverId id) const;
  IdRange<CableId> cables_of(GpuId gpu) const {
    return {scale_up_cables[gpu.index * scale_up_cables_per_gpu], scale_up_cables_per_gpu};
  }

  /// Returns the NIC, switch or scale-up port that a transceiver is plugged into.
  End holder_of(TransceiverId id) const;

  std::uint32_t tier_of(CableId cable) const { return cables.tier_of(cable); }
  RegionId region_of(CableId cable) const { return cables.region_of(cable); }
  std::uint32_t cables_in_tier(std::size_t tier) const;

  /// These two return what belongs to a region, in the order of the ids. The cables include those of scale-up.
  std::vector<IdRange<NodeId>> region_nodes(RegionId region) const;
  std::vector<IdRange<CableId>> region_cables(RegionId region) const;

  LinkId link(CableId cable, Direction direction) const {
    if (scale_up_cables.contains(cable)) return scale_up_link({cables[cable].lower.index}, direction);
    return link_of(cable, direction, size32(cables));
  }
  bool is_scale_up(LinkId id) const { return id.index >= 2 * cables.size(); }
  CableId cable_of(LinkId id) const { return {id.index < cables.size() ? id.index : id.index - size32(cables)}; }

  /// A GPU has a link up to its scale-up switches, and one down. In a mesh it has a link to each place in its domain,
  /// of which that to its own place is never used.
  std::uint32_t scale_up_links_per_gpu() const { return mesh_gpus > 0 ? mesh_gpus : 2; }
  /// Scale-up must be switched.
  LinkId scale_up_link(GpuId gpu, Direction direction) const {
    return {(2 * (size32(cables) + gpu.index)) + (direction == Direction::down ? 1 : 0)};
  }
  LinkId mesh_link(GpuId from, std::uint32_t to_place) const {
    return {(2 * size32(cables)) + (from.index * mesh_gpus) + to_place};
  }
  /// Returns the GPU of a scale-up link, which in a mesh is the one that sends.
  GpuId gpu_of(LinkId id) const {
    const std::uint32_t own = id.index - (2 * size32(cables));
    return {mesh_gpus > 0 ? own / mesh_gpus : own / 2};
  }
  /// Every link of a mesh counts as going up.
  Direction direction_of(LinkId id) const {
    const bool down = is_scale_up(id) ? mesh_gpus == 0 && id.index % 2 == 1 : id.index >= cables.size();
    return down ? Direction::down : Direction::up;
  }
};

struct FabricSpec;

/// Lays out a copy of the topology for each network, and fits optics to its cables.
Inventory build_inventory(const FabricSpec& spec);

}  // namespace lightcone
