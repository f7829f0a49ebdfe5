#include "fabric/part_name.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <charconv>
#include <optional>

namespace lightcone {
namespace {

/// Walks a name's pairs of word and number.
class NameReader {
 public:
  explicit NameReader(const Value& name) : name_(name) {
    const std::string text = name.text();
    boost::split(words_, text, [](char letter) { return letter == '/'; });
  }

  /// The number after `word`, if that comes next. There are `count` to choose from.
  std::optional<std::uint32_t> take(std::string_view word, std::uint32_t count) {
    if (next_ + 2 > words_.size() || words_[next_] != word) return std::nullopt;
    const std::string& digits = words_[next_ + 1];
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (count == 0) name_.refuse(fmt::format("there is no {} here", word));
    if (error != std::errc{} || *end != '\0' || number >= count) {
      name_.refuse(fmt::format("the {} must be 0 to {}", word, count - 1));
    }
    next_ += 2;
    return number;
  }

  bool at_end() const { return next_ == words_.size(); }

 private:
  const Value& name_;
  std::vector<std::string> words_;
  std::size_t next_ = 0;
};

Part cable_or_end(const Inventory& inventory, NameReader& reader, CableId cable) {
  const auto ends = std::ranges::equal_range(inventory.transceivers, cable);
  const auto end = reader.take("transceiver", size32(ends));
  if (!end) return {PartKind::link, cable.index};
  return {PartKind::transceiver, static_cast<std::uint32_t>(ends.begin() - inventory.transceivers.begin()) + *end};
}

Part switch_or_uplink(const Inventory& inventory, NameReader& reader, SwitchId id) {
  const IdRange<CableId> uplinks = inventory.switches[id].uplinks;
  const auto uplink = reader.take("uplink", uplinks.count);
  return uplink ? cable_or_end(inventory, reader, uplinks[*uplink]) : Part{PartKind::network_switch, id.index};
}

std::optional<Part> take_part(const Fabric& fabric, NameReader& reader) {
  const Cluster& cluster = fabric.cluster();
  const Inventory& inventory = fabric.inventory();
  if (const auto site = reader.take("site", cluster.sites)) return Part{PartKind::site, *site};
  if (const auto site = reader.take("job", cluster.sites)) return Part{PartKind::job, *site};
  if (const auto leaf = reader.take("leaf", size32(inventory.leaves))) {
    return switch_or_uplink(inventory, reader, inventory.leaves[*leaf]);
  }
  if (const auto id = reader.take("switch", size32(inventory.switches)))
    return switch_or_uplink(inventory, reader, {*id});
  const auto node = reader.take("node", cluster.nodes());
  if (!node) return std::nullopt;
  if (const auto gpu = reader.take("gpu", cluster.gpus_per_node)) {
    return Part{PartKind::gpu, cluster.gpus_of(NodeId{*node})[*gpu].index};
  }
  if (const auto nic = reader.take("nic", fabric.spec().nics_per_node)) {
    return cable_or_end(inventory, reader, inventory.nic_cables[fabric.nics_of({*node})[*nic]]);
  }
  return Part{PartKind::node, *node};
}

}  // namespace

std::string name_of(const Fabric& fabric, Part part) {
  const Inventory& inventory = fabric.inventory();
  const std::uint32_t index = part.index;
  const auto in_node = [&](const char* word, std::uint32_t per_node) {
    return fmt::format("node/{}/{}/{}", index / per_node, word, index % per_node);
  };
  switch (part.kind) {
    case PartKind::gpu: return in_node("gpu", fabric.cluster().gpus_per_node);
    case PartKind::nic: return in_node("nic", fabric.spec().nics_per_node);
    case PartKind::node: return fmt::format("node/{}", index);
    case PartKind::job: return fmt::format("job/{}", index);
    case PartKind::transceiver:
      return fmt::format("{}/transceiver/{}", name_of(fabric, {PartKind::link, inventory.transceivers[{index}].index}),
                         index % 2);
    case PartKind::link: {
      const Cable& cable = inventory.cables[{index}];
      if (cable.position.tier == 0) return name_of(fabric, {PartKind::nic, cable.lower});
      return fmt::format("{}/uplink/{}", name_of(fabric, {PartKind::network_switch, cable.lower}),
                         CableId{index} - inventory.switches[{cable.lower}].uplinks.first);
    }
    case PartKind::network_switch:
      if (inventory.switches[{index}].position.tier > 0) return fmt::format("switch/{}", index);
      return fmt::format("leaf/{}",
                         std::ranges::lower_bound(inventory.leaves, SwitchId{index}) - inventory.leaves.begin());
    default: return fmt::format("site/{}", index);
  }
}

Part read_part(const Fabric& fabric, const Value& name) {
  NameReader reader(name);
  const std::optional<Part> part = take_part(fabric, reader);
  if (!part || !reader.at_end()) {
    name.refuse("expected a part such as node/3, node/3/gpu/0, node/3/nic/0, leaf/0, leaf/0/uplink/1 or site/1");
  }
  return *part;
}

}  // namespace lightcone
