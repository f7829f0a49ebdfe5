#include "fabric/part_name.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <charconv>
#include <optional>

#include "fabric/optics.hpp"

namespace lightcone {
namespace {

/// The names of these kinds consist of one word and one number.
constexpr std::array plain_kinds{PartKind::job,           PartKind::site, PartKind::rack, PartKind::power,
                                 PartKind::cooling,       PartKind::rail, PartKind::pod,  PartKind::scale_up_switch,
                                 PartKind::scale_up_cable};

/// Walks a name's pairs of word and number.
class NameReader {
 public:
  NameReader(const std::string& text, const Refusal& refusal) : refusal_(refusal) {
    boost::split(words_, text, [](char letter) { return letter == '/'; });
  }

  /// If `word` comes next, consumes it and returns the number after it, which must be below `count`.
  std::optional<std::uint32_t> take(std::string_view word, std::uint32_t count) {
    if (next_ + 2 > words_.size() || words_[next_] != word) return std::nullopt;
    const std::string& digits = words_[next_ + 1];
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (count == 0) refuse(fmt::format("there is no {} here", word));
    if (error != std::errc{} || *end != '\0' || number >= count) {
      refuse(fmt::format("the {} must be 0 to {}", word, count - 1));
    }
    next_ += 2;
    return number;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    refusal_(cause);
    throw std::logic_error("a refusal must throw");
  }
  bool at_end() const { return next_ == words_.size(); }

 private:
  const Refusal& refusal_;
  std::vector<std::string> words_;
  std::size_t next_ = 0;
};

/// Returns the cable, or the optics at one of its ends if the name goes on to them.
Part cable_or_end(const Inventory& inventory, NameReader& reader, CableId cable) {
  for (const bool laser : {false, true}) {
    const auto end = reader.take(laser ? "laser" : "transceiver", 2);
    if (!end) continue;
    const End holder = *end == 1 ? inventory.cables[cable].upper : inventory.cables[cable].lower;
    for (const TransceiverId id : inventory.transceivers.source().near(cable, *end == 1)) {
      const CableList cables = inventory.cables_of(id);
      const bool at_end = cables[0] == cable
                              ? inventory.transceivers[id].upper == (*end == 1)
                              : std::ranges::count(cables, cable) > 0 && inventory.holder_of(id) == holder;
      if (at_end && (inventory.transceivers[id].kind == Transceiver::Kind::laser) == laser)
        return {PartKind::transceiver, id.index};
    }
    reader.refuse(fmt::format("there is no {} here", laser ? "laser" : "transceiver"));
  }
  return {PartKind::link, cable.index};
}

Part switch_or_link(const Inventory& inventory, NameReader& reader, SwitchId id) {
  const IdRange<CableId> uplinks = inventory.switches[id].uplinks;
  if (const auto uplink = reader.take("uplink", uplinks.count))
    return cable_or_end(inventory, reader, uplinks[*uplink]);
  const CableList cables = inventory.cables_of(id);
  if (const auto link = reader.take("link", size32(cables))) return cable_or_end(inventory, reader, cables[*link]);
  return {PartKind::network_switch, id.index};
}

std::string name_of_cable(const Fabric& fabric, CableId id) {
  const Inventory& inventory = fabric.inventory();
  const std::uint32_t holder = inventory.cables[id].lower.index;
  const auto place_among = [&](const CableList& cables) { return std::ranges::find(cables, id) - cables.begin(); };
  if (inventory.cables[id].lower.kind == End::scale_up_port) {
    return fmt::format("{}/link/{}", name_of(fabric, {PartKind::gpu, holder}),
                       id - inventory.cables_of(GpuId{holder}).first);
  }
  if (inventory.cables[id].lower.kind == End::nic) {
    const auto place = place_among(inventory.cables_of(NicId{holder}));
    return name_of(fabric, {PartKind::nic, holder}) + (place == 0 ? "" : fmt::format("/link/{}", place));
  }
  if (inventory.cables[id].lower.kind == End::other_host) {
    const std::uint32_t upper = inventory.cables[id].upper.index;
    return fmt::format("{}/link/{}", name_of(fabric, {PartKind::network_switch, upper}),
                       place_among(inventory.cables_of(SwitchId{upper})));
  }
  const std::string name = name_of(fabric, {PartKind::network_switch, holder});
  const IdRange<CableId> uplinks = inventory.switches[{holder}].uplinks;
  if (uplinks.contains(id)) return fmt::format("{}/uplink/{}", name, id - uplinks.first);
  return fmt::format("{}/link/{}", name, place_among(inventory.cables_of(SwitchId{holder})));
}

std::optional<Part> take_part(const Fabric& fabric, NameReader& reader) {
  const Cluster& cluster = fabric.cluster();
  const Inventory& inventory = fabric.inventory();
  for (const PartKind kind : plain_kinds) {
    if (const auto index = reader.take(word_of(kind), count_parts(fabric, kind))) return Part{kind, *index};
  }
  if (const auto leaf = reader.take("leaf", size32(inventory.leaves))) {
    return switch_or_link(inventory, reader, inventory.leaves[*leaf]);
  }
  if (const auto id = reader.take("switch", size32(inventory.switches)))
    return switch_or_link(inventory, reader, {*id});
  const auto node = reader.take("node", cluster.nodes());
  if (!node) return std::nullopt;
  if (const auto gpu = reader.take("gpu", cluster.gpus_per_node)) {
    const GpuId id = cluster.gpus_of(NodeId{*node})[*gpu];
    const auto link = reader.take("link", inventory.scale_up_cables_per_gpu);
    return link ? cable_or_end(inventory, reader, inventory.cables_of(id)[*link]) : Part{PartKind::gpu, id.index};
  }
  if (const auto nic = reader.take("nic", fabric.spec().all_nics_per_node())) {
    const CableList cables = inventory.cables_of(fabric.nics_of({*node})[*nic]);
    return cable_or_end(inventory, reader, cables[reader.take("link", size32(cables)).value_or(0)]);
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
    case PartKind::nic: return in_node("nic", fabric.spec().all_nics_per_node());
    case PartKind::node: return fmt::format("node/{}", index);
    case PartKind::transceiver: {
      const auto [kind, upper] = inventory.transceivers[{index}];
      return fmt::format("{}/{}/{:d}", name_of_cable(fabric, inventory.cables_of(TransceiverId{index})[0]),
                         kind == Transceiver::Kind::laser ? "laser" : "transceiver", upper);
    }
    case PartKind::link: return name_of_cable(fabric, {index});
    case PartKind::network_switch: {
      const auto leaf = std::ranges::equal_range(inventory.leaves, SwitchId{index});
      return leaf.empty() ? fmt::format("switch/{}", index)
                          : fmt::format("leaf/{}", leaf.begin() - inventory.leaves.begin());
    }
    default: return fmt::format("{}/{}", word_of(part.kind), index);
  }
}

std::uint32_t count_named(const Fabric& fabric, std::string_view word) {
  if (word == "node") return fabric.cluster().nodes();
  if (word == "leaf") return size32(fabric.inventory().leaves);
  if (word == "switch") return size32(fabric.inventory().switches);
  const auto* const plain = std::ranges::find(plain_kinds, word, word_of);
  return plain == plain_kinds.end() ? 0 : count_parts(fabric, *plain);
}

Part find_part(const Fabric& fabric, const std::string& name, const Refusal& refusal) {
  NameReader reader(name, refusal);
  const std::optional<Part> part = take_part(fabric, reader);
  if (!part || !reader.at_end()) {
    reader.refuse(
        "expected a part such as node/3, node/3/gpu/0, node/3/nic/0, leaf/0, leaf/0/uplink/1, switch/40, rack/2 or "
        "site/1");
  }
  return *part;
}

}  // namespace lightcone
