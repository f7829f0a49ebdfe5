// These tests compare the parts that follow from arithmetic with parts that are laid out one by one.
#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <vector>

#include "fabric/blueprint.hpp"
#include "fabric/divisor.hpp"
#include "fabric/health.hpp"
#include "fabric/optics.hpp"
#include "fabric/part_walk.hpp"
#include "fabric/topologies/clos_wiring.hpp"
#include "shapes.hpp"

namespace lightcone {
namespace {

using Cables = std::vector<CableId>;

auto fields_of(Position at) { return std::tuple(at.index, at.site, int{at.network}, int{at.tier}); }
auto fields_of(End end) { return std::tuple(static_cast<int>(end.kind), std::uint32_t{end.index}); }
auto fields_of(const Cable& one) {
  return std::tuple(fields_of(one.position), one.region, fields_of(one.lower), fields_of(one.upper));
}
auto fields_of(const Switch& one) {
  return std::tuple(fields_of(one.position), one.region, one.uplinks.first.index, one.uplinks.count);
}
Cable cable_of(const NetworkWiring& wiring, std::uint32_t own) {
  return {wiring.position_of(own), wiring.region_of_cable(own), wiring.lower_end(own), wiring.upper_end(own)};
}
Cables listed(const CableList& cables) { return {cables.begin(), cables.end()}; }

template <class IdType>
std::vector<IdType> listed(const std::vector<IdRange<IdType>>& ranges) {
  std::vector<IdType> ids;
  for (const IdRange<IdType> range : ranges) {
    for (const IdType id : range) ids.push_back(id);
  }
  return ids;
}

TEST(Divisor, AgreesWithTheProcessorsDivision) {
  Dice dice(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    const auto draw = [&] { return dice.below(UINT32_MAX) >> dice.below(32); };
    const std::uint32_t value = std::max(draw(), 1U);
    const std::uint32_t last_multiple = UINT32_MAX / value * value;
    for (const std::uint32_t dividend : {0U, value - 1, value, draw(), last_multiple - 1, last_multiple, UINT32_MAX}) {
      ASSERT_EQ(dividend / Divisor(value), dividend / value) << dividend << " / " << value;
      ASSERT_EQ(dividend % Divisor(value), dividend % value) << dividend << " % " << value;
    }
  }
}

/// Its last leaves, blocks and top switches are seldom full, and its pods may split a leaf group.
ClosShape random_clos(Dice& dice) {
  const std::uint32_t rails = 1 + dice.below(4);
  ClosShape shape{rails * (1 + dice.below(80)), rails, {}, 1 + dice.below(5)};
  for (std::uint32_t left = dice.below(5); left > 0; --left) {
    const std::uint32_t down = 1 + dice.below(6);
    const bool is_leaf = shape.levels.empty();
    shape.levels.push_back(
        {down, 1 + dice.below(4),
         is_leaf ? ceil_div(shape.nics / rails, down) * rails : ceil_div(shape.levels.back().blocks, down),
         is_leaf ? 1 : shape.levels.back().uplinks()});
  }
  return shape;
}

Blueprint lay_out(const ClosShape& shape) {
  const auto region_of = [&](std::uint32_t level, std::uint32_t block) {
    if (level == 0) return shape.levels.size() > 1 ? shape.parent(0, block) : block / shape.rails;
    for (; level > 1; --level) block *= shape.levels[level].down;
    return block;
  };
  Blueprint parts;
  for (std::uint32_t port = 0; port < shape.nics; ++port) {
    parts.port_regions.push_back(region_of(0, shape.leaf_of(port)));
    parts.add_cable(0, parts.port_regions.back(), {End::nic, port}, {End::network_switch, shape.leaf_of(port)});
  }
  for (std::uint32_t tier = 0; tier < shape.levels.size(); ++tier) {
    const ClosShape::Level& level = shape.levels[tier];
    const std::uint32_t first_above = size32(parts.switches) + (level.blocks * level.width);
    for (std::uint32_t index = 0; index < level.blocks * level.width; ++index) {
      const std::uint32_t block = index / level.width;
      const End lower{End::network_switch, size32(parts.switches)};
      parts.add_switch(tier, region_of(tier, block), {{size32(parts.cables)}, level.up});
      for (std::uint32_t uplink = 0; uplink < level.up; ++uplink) {
        const std::uint32_t place = (index % level.width * level.up) + uplink;
        const bool to_top = tier + 1 == shape.levels.size();
        const std::uint32_t upper =
            to_top ? place / shape.parallel : (shape.parent(tier, block) * level.uplinks()) + place;
        parts.add_cable(tier + 1, region_of(tier, block), lower, {End::network_switch, first_above + upper});
      }
    }
  }
  for (std::uint32_t index = 0; index < shape.top_switches(); ++index) parts.add_switch(shape.tiers() - 1, 0);
  return parts;
}

std::shared_ptr<const NetworkWiring> tabulate(const Blueprint& blueprint) {
  Packer packer;
  pack_wiring(blueprint, packer);
  Unpacker tables(private_block(std::move(packer).take()));
  return unpack_wiring(tables);
}

Cables cables_of(const NetworkWiring& wiring, End holder) {
  return listed(CableList(wiring, holder, {0}, 0, wiring.degree_of(holder)));
}

void expect_same_wiring(const NetworkWiring& ours, const NetworkWiring& theirs, std::uint32_t ports) {
  ASSERT_EQ(std::tuple(ours.cables(), ours.switches(), ours.regions()),
            std::tuple(theirs.cables(), theirs.switches(), theirs.regions()));
  for (std::uint32_t own = 0; own < ours.cables(); ++own)
    ASSERT_EQ(fields_of(cable_of(ours, own)), fields_of(cable_of(theirs, own))) << own;
  for (std::uint32_t own = 0; own < ours.switches(); ++own) {
    ASSERT_EQ(fields_of(ours.switch_at(own)), fields_of(theirs.switch_at(own))) << own;
    ASSERT_EQ(cables_of(ours, {End::network_switch, own}), cables_of(theirs, {End::network_switch, own})) << own;
  }
  for (std::uint32_t port = 0; port < ports; ++port) {
    ASSERT_EQ(ours.region_of_port(port), theirs.region_of_port(port)) << port;
    ASSERT_EQ(cables_of(ours, {End::nic, port}), cables_of(theirs, {End::nic, port})) << port;
  }
  for (RegionId region = 0; region < ours.regions(); ++region)
    ASSERT_EQ(ours.cables_in(region), theirs.cables_in(region)) << region;
}

TEST(ClosWiring, HasThePartsOfAClosThatIsLaidOutCableByCable) {
  Dice dice(2);
  for (int trial = 0; trial < 400 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const ClosShape shape = random_clos(dice);
    expect_same_wiring(*wire_clos(shape), *tabulate(lay_out(shape)), shape.nics);
  }
}

/// Every part of a fabric, in plain lists. Of the topology it asks only for each cable and switch of one network.
struct PlainInventory {
  struct Fitted {
    Transceiver::Kind kind;
    bool upper;
    Cables cables;
  };

  explicit PlainInventory(const FabricSpec& fabric_spec) : spec(fabric_spec) {
    const auto wiring = spec.topology->wiring();
    const Cluster& cluster = spec.cluster;
    for (std::uint32_t node = 0; node < cluster.nodes(); ++node) {
      node_regions.push_back((node / cluster.nodes_per_site * wiring->regions()) +
                             wiring->region_of_port(spec.port_of({node * spec.all_nics_per_node()}, 0).index));
    }
    for (std::uint32_t network = 0; network < cluster.sites * spec.networks_per_site(); ++network)
      add_network(*wiring, network);
    add_scale_up();
    for (const auto side : {&Cable::lower, &Cable::upper}) {
      for (std::uint32_t id = 0; id < cables.size(); ++id) plugged[fields_of(cables[id].*side)].push_back({id});
    }
    for (std::uint32_t id = 0; id < cables.size(); ++id) fit_hosts(id);
    for (std::uint32_t id = 0; id < switches.size(); ++id) fit_switch(id);
  }

  void add_network(const NetworkWiring& wiring, std::uint32_t network) {
    const auto site = static_cast<std::uint16_t>(network / spec.networks_per_site());
    const auto place = [&](auto& part) {
      part.position.site = site;
      part.position.network = network % spec.networks_per_site();
      part.region += site * wiring.regions();
    };
    const std::uint32_t first_switch = size32(switches);
    for (std::uint32_t own = 0; own < wiring.switches(); ++own) {
      place(switches.emplace_back(wiring.switch_at(own)));
      switches.back().uplinks.first.index += size32(cables);
    }
    for (std::uint32_t own = 0; own < wiring.cables(); ++own) {
      place(cables.emplace_back(cable_of(wiring, own)));
      for (End* end : {&cables.back().lower, &cables.back().upper}) {
        const NicId nic = spec.nic_at({network, end->index});
        *end = end->kind == End::network_switch           ? End{End::network_switch, end->index + first_switch}
               : nic.index / spec.nics_per_site() == site ? End{End::nic, nic.index}
                                                          : End{End::other_host, 0};
      }
    }
  }

  void add_scale_up() {
    const Cluster& cluster = spec.cluster;
    for (std::uint32_t index = 0; index < cluster.gpus() * spec.scale_up_cables_per_gpu; ++index) {
      const GpuId gpu{index / spec.scale_up_cables_per_gpu};
      const Position position{index % (cluster.gpus_per_site() * spec.scale_up_cables_per_gpu),
                              static_cast<std::uint16_t>(cluster.site_of(gpu)), 0,
                              static_cast<std::uint16_t>(spec.tiers.size() - 1)};
      const End port{End::scale_up_port, gpu.index};
      cables.push_back({position, node_regions[cluster.node_of(gpu).index], port, port});
    }
  }

  void fit_hosts(std::uint32_t id) {
    const CableTier& tier = spec.tiers[cables[id].position.tier];
    for (const bool upper : {false, true}) {
      const End end = upper ? cables[id].upper : cables[id].lower;
      if (tier.medium.kind == Medium::Kind::copper || end.kind == End::network_switch) continue;
      Cables carried{{id}};
      if (end.kind == End::nic && tier.breakout > 1) {
        const std::uint32_t plane = cables[id].position.network / spec.networks_per_plane();
        if (plane % tier.breakout != 0) continue;
        const auto first = plugged[fields_of(end)].begin() + plane;
        carried.assign(first, first + tier.breakout);
      }
      transceivers.push_back({Transceiver::Kind::module, upper, carried});
    }
  }

  void fit_switch(std::uint32_t id) {
    using enum Transceiver::Kind;
    const SwitchTier& switch_tier = spec.topology->facts().switch_tiers[switches[id].position.tier];
    const End self{End::network_switch, id};
    const Cables& own = plugged[fields_of(self)];
    const auto tier_of = [&](CableId cable) { return cables[cable.index].position.tier; };
    for (auto first = own.begin(), last = first; !switch_tier.passive && first != own.end(); first = last) {
      last = std::find_if(first, own.end(), [&](CableId cable) { return tier_of(cable) != tier_of(*first); });
      const CableTier& tier = spec.tiers[tier_of(*first)];
      const auto add = [&](Transceiver::Kind kind, std::ptrdiff_t each) {
        for (auto from = first, to = first; from != last; from = to) {
          to = from + std::min(each, last - from);
          transceivers.push_back({kind, cables[from->index].lower != self, {from, to}});
        }
      };
      const auto split = std::max<long>(std::lround(switch_tier.port_rate / tier.line_rate), tier.medium.links);
      if (tier.medium.kind != Medium::Kind::copper) add(tier.medium.kind == Medium::Kind::cpo ? engine : module, split);
      if (tier.medium.kind == Medium::Kind::cpo) add(laser, tier.medium.laser.links);
    }
  }

  const FabricSpec& spec;
  std::vector<RegionId> node_regions;
  std::vector<Cable> cables;
  std::vector<Switch> switches;
  std::vector<Fitted> transceivers;
  std::map<std::tuple<int, std::uint32_t>, Cables> plugged;
};

void expect_same_parts(const Inventory& inventory, PlainInventory& plain) {
  ASSERT_EQ(std::tuple(inventory.cables.size(), inventory.switches.size(), inventory.transceivers.size()),
            std::tuple(plain.cables.size(), plain.switches.size(), plain.transceivers.size()));
  for (const CableId id : inventory.cables.ids())
    ASSERT_EQ(fields_of(inventory.cables[id]), fields_of(plain.cables[id.index])) << id.index;
  for (const SwitchId id : inventory.switches.ids()) {
    ASSERT_EQ(fields_of(inventory.switches[id]), fields_of(plain.switches[id.index])) << id.index;
    ASSERT_EQ(listed(inventory.cables_of(id)), plain.plugged[fields_of(End{End::network_switch, id.index})]);
  }
  for (const NicId nic : IdRange<NicId>{{0}, inventory.nics})
    ASSERT_EQ(listed(inventory.cables_of(nic)), plain.plugged[fields_of(End{End::nic, nic.index})]) << nic.index;
  for (const TransceiverId id : inventory.transceivers.ids()) {
    const auto& [kind, upper, cables] = plain.transceivers[id.index];
    ASSERT_EQ(std::tuple(inventory.transceivers[id].kind, inventory.transceivers[id].upper), std::tuple(kind, upper));
    ASSERT_EQ(listed(inventory.cables_of(id)), cables) << id.index;
    ASSERT_TRUE(inventory.transceivers.source().near(cables.front(), upper).contains(id)) << id.index;
  }
}

void expect_same_regions(const Inventory& inventory, const PlainInventory& plain) {
  std::vector<Cables> cables(inventory.regions);
  std::vector<std::vector<NodeId>> nodes(inventory.regions);
  for (std::uint32_t id = 0; id < plain.cables.size(); ++id) cables.at(plain.cables[id].region).push_back({id});
  for (std::uint32_t id = 0; id < plain.node_regions.size(); ++id) nodes.at(plain.node_regions[id]).push_back({id});
  ASSERT_TRUE(std::ranges::equal(inventory.node_regions, plain.node_regions));
  for (RegionId region = 0; region < inventory.regions; ++region) {
    ASSERT_EQ(listed(inventory.region_cables(region)), cables[region]) << region;
    ASSERT_EQ(listed(inventory.region_nodes(region)), nodes[region]) << region;
  }
}

void expect_sets_count_every_part(const Fabric& fabric, const PlainInventory& plain) {
  const auto likeness = [&](Part part) {
    if (part.kind == PartKind::link) return std::tuple(int{plain.cables[part.index].position.tier}, 0, 0U);
    if (part.kind != PartKind::transceiver) return std::tuple(int{plain.switches[part.index].position.tier}, 0, 0U);
    const auto& [kind, upper, cables] = plain.transceivers[part.index];
    return std::tuple(int{plain.cables[cables[0].index].position.tier}, static_cast<int>(kind), size32(cables));
  };
  for (const PartKind kind : {PartKind::link, PartKind::network_switch, PartKind::transceiver}) {
    std::map<std::tuple<int, int, std::uint32_t>, std::uint32_t> one_by_one;
    auto by_sets = one_by_one;
    for (std::uint32_t index = 0; index < count_parts(fabric, kind); ++index) ++one_by_one[likeness({kind, index})];
    for (const auto& [sample, count] : alike_parts(fabric, kind)) by_sets[likeness(sample)] += count;
    ASSERT_EQ(by_sets, one_by_one) << word_of(kind);
    if (kind != PartKind::link) continue;
    for (const auto& [key, count] : one_by_one) ASSERT_EQ(fabric.inventory().cables_in_tier(std::get<0>(key)), count);
  }
}

void expect_walk_meets_every_part(const Fabric& fabric) {
  for (const PartKind kind : {PartKind::nic, PartKind::transceiver}) {
    Part next{kind, 0};
    for_each_part(fabric, kind, [&](std::uint32_t index, RegionId region, std::uint64_t key) {
      ASSERT_EQ(std::tuple(index, region, key),
                std::tuple(next.index, region_of(fabric, next), stable_key(fabric, next)));
      ++next.index;
    });
    ASSERT_EQ(next.index, count_parts(fabric, kind));
  }
}

using ArithmeticParts = FamilyTest;

TEST_P(ArithmeticParts, AreThoseOfAnInventoryThatListsEachOne) {
  const int count = GetParam() == Family::switched_torus ? 4 : 30;
  for_random_shapes(GetParam(), count, {}, [](const DesignPoint& design, Dice&) {
    PlainInventory plain(design.fabric.spec());
    ASSERT_NO_FATAL_FAILURE(expect_same_parts(design.fabric.inventory(), plain));
    expect_same_regions(design.fabric.inventory(), plain);
    expect_sets_count_every_part(design.fabric, plain);
    expect_walk_meets_every_part(design.fabric);
  });
}

/// Adds and removes random impairments, which often overlap, and works all speeds out anew after each.
TEST_P(ArithmeticParts, HealthKeepsTheLeastOfTheLimitsOnEachPart) {
  for_random_shapes(GetParam(), 2, {}, [](const DesignPoint& design, Dice& dice) {
    const Fabric& fabric = design.fabric;
    Health health(fabric);
    for (int change = 0; change < 40; ++change) {
      const auto kind = static_cast<PartKind>(dice.below(part_kinds));
      if (!health.impairments().empty() && dice.chance(0.4)) {
        health.remove(Impairment(health.impairments()[dice.below(health.impairments().size())]));
      } else if (count_parts(fabric, kind) > 0) {
        health.add({{kind, dice.below(count_parts(fabric, kind))}, 0.5F * static_cast<float>(dice.below(3))});
      }
      std::vector<float> gpus(fabric.cluster().gpus(), 1);
      std::vector<float> cables(fabric.inventory().cables.size(), 1);
      for (const Impairment& one : health.impairments()) {
        const Footprint footprint = footprint_of(fabric, one);
        for (const GpuId gpu : footprint.gpus) gpus[gpu.index] = std::min(gpus[gpu.index], one.capacity);
        for (const CableId id : footprint.cables) cables[id.index] = std::min(cables[id.index], one.capacity);
      }
      Cables impaired;
      for (std::uint32_t gpu = 0; gpu < gpus.size(); ++gpu) ASSERT_EQ(health.speed(GpuId{gpu}), gpus[gpu]);
      for (const CableId id : fabric.inventory().cables.ids()) {
        ASSERT_EQ(std::pair(health.speed(id), health.alive(id)),
                  std::pair(1.0 * cables[id.index], cables[id.index] > 0));
        if (cables[id.index] < 1) impaired.push_back(id);
      }
      ASSERT_TRUE(std::ranges::equal(health.impaired(fabric.inventory().cables.ids()), impaired));
      ASSERT_EQ(health.dead_cables(), std::ranges::count(cables, 0.0F));
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Fabric, ArithmeticParts, all_families(), family_name);

}  // namespace
}  // namespace lightcone
